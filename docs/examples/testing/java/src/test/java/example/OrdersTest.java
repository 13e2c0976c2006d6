package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(120)
class OrdersTest {
  @RegisterExtension
  static final Ottla ottla = new Ottla("--brokers", "3", "--topic", "orders:1:3");

  @Test
  void ordersOutliveTheirLeader() throws Exception {
    ottla.post("/api/leader", "{\"topic\": \"orders\", \"to\": 2}");
    try (var producer = producer(); var billing = consumer("billing")) {
      producer.send(new ProducerRecord<>("orders", "placed")).get();
      ottla.post("/api/brokers/2/cut-power");
      producer.send(new ProducerRecord<>("orders", "paid")).get();
      ottla.post("/api/brokers/2/start");

      assertEquals(List.of("placed", "paid"), read(billing, 2));
      billing.commitSync();
      ottla.post("/api/wait", "{\"group\": \"billing\", \"until\": \"no-lag\"}");
    }
  }

  @Test
  void refusedOrderIsReportedAndNotWritten() throws Exception {
    ottla.post("/api/rules", """
        {"api": "Produce", "action": "error", "error": "MESSAGE_TOO_LARGE"}""");
    try (var producer = producer(); var billing = consumer("billing")) {
      var refused = producer.send(new ProducerRecord<>("orders", "refused"));
      Throwable cause = assertThrows(ExecutionException.class, refused::get).getCause();
      assertInstanceOf(RecordTooLargeException.class, cause);

      producer.send(new ProducerRecord<>("orders", "placed")).get();
      assertEquals(List.of("placed"), read(billing, 1));
    }
  }

  private static KafkaProducer<String, String> producer() {
    Map<String, Object> settings = Map.of("bootstrap.servers", ottla.bootstrapServers());
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  private static KafkaConsumer<String, String> consumer(String group) {
    Map<String, Object> settings = Map.of("bootstrap.servers", ottla.bootstrapServers(),
        "group.id", group, "auto.offset.reset", "earliest", "enable.auto.commit", false);
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  private static List<String> read(KafkaConsumer<String, String> consumer, int count) {
    consumer.subscribe(List.of("orders"));
    List<String> values = new ArrayList<>();
    while (values.size() < count) {
      consumer.poll(Duration.ofSeconds(1)).forEach(record -> values.add(record.value()));
    }
    return values;
  }
}

package ottla;

import java.io.File;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;
import ottla.Driver.Request;

/** Carries out the transact verb. */
final class Transactions {
  private Transactions() {}

  static void run(Request request, Properties settings)
      throws ExecutionException, InterruptedException, ReflectiveOperationException {
    settings.put("transactional.id", request.transactionalId());
    var text = new StringSerializer();
    try (var producer = new KafkaProducer<>(settings, text, text);
        var consumer = request.group() == null ? null : consumer(request)) {
      producer.initTransactions();
      for (var transaction : request.transactions()) {
        producer.beginTransaction();
        Verbs.send(producer, request.topic(), transaction.records());
        if (transaction.offset() != 0) {
          sendOffset(producer, consumer, request, transaction.offset());
        }
        while (new File(transaction.hold()).exists()) {
          Thread.sleep(20);
        }
        if (transaction.commit()) {
          producer.commitTransaction();
        } else {
          producer.abortTransaction();
        }
      }
    }
  }

  private static KafkaConsumer<?, ?> consumer(Request request) {
    var settings = new Properties();
    settings.put("bootstrap.servers", request.bootstrap());
    settings.put("enable.auto.commit", "false");
    var consumer = Verbs.newConsumer(request, settings);
    if ("consumer".equals(request.protocol())) {
      consumer.subscribe(List.of(request.topic()));
      while (consumer.assignment().isEmpty()) {
        consumer.poll(Duration.ofMillis(100));
      }
    }
    return consumer;
  }

  /** Uses reflection, since 2.0 takes only a group's id and 4.4 only a consumer's metadata. */
  private static void sendOffset(
      KafkaProducer<?, ?> producer, KafkaConsumer<?, ?> consumer, Request request, long offset)
      throws ReflectiveOperationException {
    Object group;
    try {
      group = KafkaConsumer.class.getMethod("groupMetadata").invoke(consumer);
    } catch (NoSuchMethodException e) {
      group = request.group();
    }
    var offsets = Map.of(new TopicPartition(request.topic(), 0), new OffsetAndMetadata(offset));
    KafkaProducer.class
        .getMethod("sendOffsetsToTransaction", Map.class, group.getClass())
        .invoke(producer, offsets, group);
  }
}

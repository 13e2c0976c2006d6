package ottla;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import ottla.Driver.Header;
import ottla.Driver.Message;
import ottla.Driver.Request;

/** Carries out requests with the calls that kafka-clients has had since 2.0, or by reflection. */
final class Verbs {
  private Verbs() {}

  static void carryOut(Request request)
      throws ExecutionException, InterruptedException, ReflectiveOperationException {
    var settings = new Properties();
    settings.put("bootstrap.servers", request.bootstrap());
    if (request.login() != null) {
      Logins.apply(request.login(), settings);
    }
    switch (request.verb()) {
      case "produce" -> produce(request, settings);
      case "transact" -> Transactions.run(request, settings);
      case "consume", "join" -> consume(request, settings);
      // The build for 2.0 leaves this class out.
      case "share" -> Class.forName("ottla.Shares")
          .getDeclaredMethod("run", Request.class, Properties.class)
          .invoke(null, request, settings);
      default -> administer(request, settings);
    }
  }

  private static void produce(Request request, Properties settings)
      throws ExecutionException, InterruptedException {
    if (request.codec() != null) {
      settings.put("compression.type", request.codec());
    }
    if (request.idempotent()) {
      settings.put("enable.idempotence", "true");
    }
    if (request.brake() != null) {
      settings.put("acks", "all");
      settings.put("retries", "600");
    }
    var text = new StringSerializer();
    try (var producer = new KafkaProducer<>(settings, text, text)) {
      for (var batch : request.batches()) {
        if (request.brake() != null && new File(request.brake()).exists()) {
          Thread.sleep(200);
        }
        send(producer, request.topic(), batch);
      }
    }
  }

  static void send(KafkaProducer<String, String> producer, String topic, List<Message> batch)
      throws ExecutionException, InterruptedException {
    var sends = new ArrayList<Future<?>>();
    for (var message : batch) {
      var record = new ProducerRecord<>(topic, message.key(), message.value());
      message.headers().forEach(h -> record.headers().add(h.key(), h.value().getBytes(UTF_8)));
      sends.add(producer.send(record));
    }
    for (var send : sends) {
      send.get();
    }
  }

  static KafkaConsumer<String, String> newConsumer(Request request, Properties settings) {
    settings.put("group.id", request.group());
    settings.put("auto.offset.reset", "earliest");
    if (request.committed()) {
      settings.put("isolation.level", "read_committed");
    }
    if (request.protocol() != null) {
      settings.put("group.protocol", request.protocol());
    }
    if (request.instance() != null) {
      settings.put("group.instance.id", request.instance());
    }
    var text = new StringDeserializer();
    return new KafkaConsumer<>(settings, text, text);
  }

  private static void consume(Request request, Properties settings)
      throws ReflectiveOperationException {
    try (var consumer = newConsumer(request, settings)) {
      var partition = new TopicPartition(request.topic(), 0);
      if (request.pattern() != null) {
        var type = Class.forName("org.apache.kafka.clients.consumer.SubscriptionPattern");
        var pattern = type.getConstructor(String.class).newInstance(request.pattern());
        KafkaConsumer.class.getMethod("subscribe", type).invoke(consumer, pattern);
      } else if (request.verb().equals("join")) {
        consumer.subscribe(List.of(request.topic()));
      } else {
        consumer.assign(List.of(partition));
      }
      if (request.time() != 0) {
        var found = consumer.offsetsForTimes(Map.of(partition, request.time()));
        consumer.seek(partition, found.get(partition).offset());
      }
      poll(consumer, request.until());
    }
  }

  private static void poll(KafkaConsumer<String, String> consumer, String until) {
    for (boolean last = false; !last; ) {
      for (var r : consumer.poll(Duration.ofSeconds(1))) {
        var headers = new ArrayList<Header>();
        r.headers().forEach(h -> headers.add(new Header(h.key(), new String(h.value(), UTF_8))));
        var message =
            new Message(r.partition(), r.offset(), r.timestamp(), r.key(), r.value(), headers);
        Driver.emit("record", message);
        last |= until.equals(r.value());
      }
    }
  }

  private static void administer(Request request, Properties settings)
      throws ExecutionException, InterruptedException {
    try (var admin = AdminClient.create(settings)) {
      switch (request.verb()) {
        case "create" -> {
          var topic = new NewTopic(request.topic(), request.partitions(), request.replicas());
          admin.createTopics(List.of(topic.configs(request.configs()))).all().get();
        }
        case "list" -> admin.listTopics().names().get().forEach(name -> Driver.emit("topic", name));
        case "delete" -> admin.deleteTopics(List.of(request.topic())).all().get();
        default -> throw new IllegalArgumentException("unknown verb " + request.verb());
      }
    }
  }
}

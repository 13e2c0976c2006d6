package ottla;

import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.StringDeserializer;
import ottla.Driver.Delivery;
import ottla.Driver.Request;

/** Carries out the share verb. */
final class Shares {
  private Shares() {}

  static void run(Request request, Properties settings) {
    settings.put("group.id", request.group());
    settings.put("share.acknowledgement.mode", "explicit");
    var text = new StringDeserializer();
    try (var consumer = new KafkaShareConsumer<>(settings, text, text)) {
      consumer.subscribe(List.of(request.topic()));
      new Thread(() -> {
        awaitRemoval(new File(request.stay()));
        consumer.wakeup();
      }).start();
      poll(consumer, new File(request.hold()));
    } catch (WakeupException expected) {
      // It is time to leave.
    }
  }

  private static void poll(KafkaShareConsumer<String, String> consumer, File hold) {
    // A poll returns these again, though the broker has not delivered them again.
    var renewed = new HashSet<Delivery>();
    while (true) {
      var accepted = new ArrayList<Delivery>();
      // After a poll that times out, the library may fetch ahead while a record is held.
      for (var record : consumer.poll(Duration.ofHours(1))) {
        var delivery =
            new Delivery(record.offset(), record.deliveryCount().orElseThrow(), record.value());
        if (!renewed.remove(delivery)) {
          Driver.emit("delivered", delivery);
        }
        var type = decide(record.key().split(" "), delivery.count(), hold);
        consumer.acknowledge(record, type);
        if (type == AcknowledgeType.ACCEPT) {
          accepted.add(delivery);
        } else if (type == AcknowledgeType.RENEW) {
          renewed.add(delivery);
        }
      }
      var refusal = consumer.commitSync().values().stream().flatMap(Optional::stream).findAny();
      refusal.ifPresentOrElse(
          e -> System.err.println("acknowledge: " + e),
          () -> accepted.forEach(delivery -> Driver.emit("accepted", delivery)));
    }
  }

  private static AcknowledgeType decide(String[] words, int count, File hold) {
    var word = count <= words.length ? words[count - 1] : "accept";
    if (word.equals("hold")) {
      awaitRemoval(hold);
    }
    if (word.equals("renew") && hold.exists()) {
      LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
      return AcknowledgeType.RENEW;
    }
    return switch (word) {
      case "release" -> AcknowledgeType.RELEASE;
      case "reject" -> AcknowledgeType.REJECT;
      default -> AcknowledgeType.ACCEPT;
    };
  }

  private static void awaitRemoval(File file) {
    while (file.exists()) {
      LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
    }
  }
}

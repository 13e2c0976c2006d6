package ottla;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.StateRestoreListener;

/** Counts clicks by their user's region and by minute. */
public final class ClickCounts {
  private ClickCounts() {}

  /** Takes a properties file and the topics of users, clicks and counts. Any error ends it. */
  public static void main(String[] args) throws IOException {
    var settings = new Properties();
    try (var file = Files.newInputStream(Path.of(args[0]))) {
      settings.load(file);
    }
    settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    var streams = new KafkaStreams(topology(args[1], args[2], args[3]), settings);
    streams.setGlobalStateRestoreListener(new Restores());
    streams.setStateListener((state, before) -> {
      if (state == KafkaStreams.State.ERROR) {
        Runtime.getRuntime().halt(1);
      }
    });
    streams.start();
  }

  private static Topology topology(String users, String clicks, String counts) {
    var builder = new StreamsBuilder();
    KTable<String, String> regions = builder.table(users, Materialized.as("regions"));
    builder.<String, String>stream(clicks)
        .selectKey((none, user) -> user)
        .repartition()
        .leftJoin(regions, (user, region) -> region == null ? "nowhere" : region)
        .groupBy((user, region) -> region)
        .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(1), Duration.ofHours(1)))
        .count(Materialized.as("counts"))
        .toStream()
        .map((key, count) -> KeyValue.pair(key.key() + "@" + key.window().start(), "" + count))
        .to(counts);
    return builder.build();
  }

  /** Names each store that has taken records from its changelog. */
  private static final class Restores implements StateRestoreListener {
    @Override
    public void onRestoreStart(TopicPartition changelog, String store, long from, long to) {}

    @Override
    public void onBatchRestored(TopicPartition changelog, String store, long to, long records) {}

    @Override
    public void onRestoreEnd(TopicPartition changelog, String store, long records) {
      if (records > 0) {
        System.out.println("restored:" + store + " " + records + " records of " + changelog);
      }
    }
  }
}

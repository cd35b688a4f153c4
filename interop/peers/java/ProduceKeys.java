import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Usage: ProduceKeys BROKER TOPIC. Writes a record keyed by each line of standard input. */
public final class ProduceKeys {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0]);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        var keys = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      List<Future<?>> sent = new ArrayList<>();
      keys.lines().forEach(key -> sent.add(producer.send(new ProducerRecord<>(args[1], key, ""))));
      for (Future<?> record : sent) {
        record.get();
      }
    }
  }
}

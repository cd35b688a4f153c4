import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.apache.kafka.streams.state.Stores;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/**
 * Usage: EnrichOrders BROKER ORDERS CUSTOMERS OUTPUT GRACE_MILLIS STATE_DIR. Joins each order to
 * the version of its customer in a versioned store, exactly once.
 *
 * <p>Both inputs are keyed by the customer, in two partitions. Each partition of the orders ends
 * with order 0, which is later than all others. After those, and the last commit, this prints "job
 * WALL CPU": the nanoseconds used since the first record.
 */
public final class EnrichOrders {
  private static final int THREADS = 2;
  private static final JsonFactory JSON = new JsonFactory();

  private record Order(long id, long cents, long millis) {}

  private record Customer(String name, String tier, String country, long millis) {}

  private record Clock(long wall, long cpu) {
    static Clock now() {
      Duration cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow();
      return new Clock(System.nanoTime(), cpu.toNanos());
    }
  }

  private static volatile Clock began;
  private static final AtomicInteger marks = new AtomicInteger();
  private static final Set<Thread> finishers = ConcurrentHashMap.newKeySet();
  private static final CompletableFuture<Void> finished = new CompletableFuture<>();

  public static void main(String[] args) {
    try {
      run(args);
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static void run(String[] args) throws Exception {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("application.id", args[3]);
    settings.put("state.dir", args[5]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("num.stream.threads", THREADS);
    settings.put("commit.interval.ms", 10_000);
    settings.put("buffered.records.per.partition", 20_000);
    settings.put("rocksdb.config.setter", InMemory.class);
    settings.put("consumer.max.poll.records", 5_000);
    settings.put("producer.batch.size", 262_144);
    settings.put("producer.transaction.timeout.ms", 900_000);

    Topology topology = topology(args[1], args[2], args[3], Long.parseLong(args[4]));
    KafkaStreams streams = new KafkaStreams(topology, settings);
    streams.setUncaughtExceptionHandler(
        failure -> {
          finished.completeExceptionally(failure);
          return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
    streams.start();
    finished.get();
    streams.close();
    Clock ended = Clock.now();
    if (finishers.size() != THREADS) {
      throw new IllegalStateException("one thread had both partitions, which is unfair to Streams");
    }
    System.out.printf("job %d %d%n", ended.wall - began.wall, ended.cpu - began.cpu);
  }

  private static Topology topology(String orders, String customers, String output, long grace) {
    StreamsBuilder builder = new StreamsBuilder();
    Duration history = Duration.ofMillis(2 * 3_600_000);
    KTable<Long, Customer> table =
        builder.stream(
                customers,
                Consumed.with(Serdes.Long(), serde(null, EnrichOrders::parseChange))
                    .withTimestampExtractor((r, last) -> tick(((Customer) r.value()).millis)))
            .peek((key, customer) -> began = began == null ? Clock.now() : began)
            .toTable(
                Materialized.<Long, Customer>as(
                        Stores.persistentVersionedKeyValueStore("customers", history, history))
                    .withKeySerde(Serdes.Long())
                    .withValueSerde(serde(EnrichOrders::pack, EnrichOrders::unpackCustomer)));
    Joined<Long, Order, Customer> join =
        Joined.with(Serdes.Long(), serde(EnrichOrders::pack, EnrichOrders::unpackOrder), null, "join");
    builder.stream(
            orders,
            Consumed.with(Serdes.Long(), serde(null, EnrichOrders::parseOrder))
                .withTimestampExtractor((r, last) -> tick(((Order) r.value()).millis) + 1))
        .peek((key, order) -> noteMark(order))
        .leftJoin(
            table,
            (Order order, Customer customer) -> order.id == 0 ? null : toJson(order, customer),
            grace == 0 ? join : join.withGracePeriod(Duration.ofMillis(2 * grace)))
        .filter((key, json) -> json != null)
        .to(output, Produced.with(Serdes.Long(), Serdes.ByteArray()));
    return builder.build();
  }

  /**
   * Stream time counts half milliseconds, and an order is in the second half of its own. A task
   * takes the earliest record of its inputs, so a version then comes before an order of equal time.
   * It counts from 2020, because a broker refuses timestamps in its future.
   */
  private static long tick(long millis) {
    return 2 * (millis - 1_577_836_800_000L);
  }

  private static void noteMark(Order order) {
    if (order.id == 0) {
      finishers.add(Thread.currentThread());
      if (marks.incrementAndGet() == THREADS) {
        finished.complete(null);
      }
    }
  }

  /** Gives RocksDB the memory to hold all customers. */
  public static final class InMemory implements RocksDBConfigSetter {
    private final Cache cache = new LRUCache(512L << 20);

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
      if (store.startsWith("customers")) {
        BlockBasedTableConfig table = (BlockBasedTableConfig) options.tableFormatConfig();
        options.setTableFormatConfig(table.setBlockCache(cache));
        options.setWriteBufferSize(64L << 20);
      }
    }

    @Override
    public void close(String store, Options options) {
      cache.close();
    }
  }

  private static <T> Serde<T> serde(Function<T, byte[]> write, Function<byte[], T> read) {
    return Serdes.serdeFrom(
        (topic, value) -> value == null ? null : write.apply(value),
        (topic, bytes) -> bytes == null ? null : read.apply(bytes));
  }

  private static Order parseOrder(byte[] bytes) {
    long id = 0;
    long cents = 0;
    long millis = 0;
    try (JsonParser in = JSON.createParser(bytes)) {
      in.nextToken();
      for (String field; (field = in.nextFieldName()) != null; in.skipChildren()) {
        in.nextToken();
        switch (field) {
          case "order_id" -> id = in.getLongValue();
          case "amount" -> cents = in.getDecimalValue().movePointRight(2).longValueExact();
          case "order_time" -> millis = parseMillis(in.getText());
          default -> {}
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    return new Order(id, cents, millis);
  }

  /** Reads a change only as far as the end of its new row. The workload has no deletes. */
  private static Customer parseChange(byte[] bytes) {
    try (JsonParser in = JSON.createParser(bytes)) {
      in.nextToken();
      for (String field; (field = in.nextFieldName()) != null; in.skipChildren()) {
        if (in.nextToken() == JsonToken.START_OBJECT && field.equals("after")) {
          return parseCustomer(in);
        }
      }
      throw new IOException("a change has no new row");
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static Customer parseCustomer(JsonParser in) throws IOException {
    String name = null;
    String tier = null;
    String country = null;
    long millis = 0;
    for (String field; (field = in.nextFieldName()) != null; in.skipChildren()) {
      in.nextToken();
      switch (field) {
        case "name" -> name = in.getText();
        case "tier" -> tier = in.getText();
        case "country" -> country = in.getText();
        case "updated_at" -> millis = parseMillis(in.getText());
        default -> {}
      }
    }
    return new Customer(name, tier, country, millis);
  }

  /** Reads a UTC time with a fraction by position, which is much faster than Instant.parse. */
  private static long parseMillis(String t) {
    LocalDateTime time =
        LocalDateTime.of(
            digits(t, 0, 4), digits(t, 5, 7), digits(t, 8, 10),
            digits(t, 11, 13), digits(t, 14, 16), digits(t, 17, 19));
    return time.toEpochSecond(ZoneOffset.UTC) * 1000 + digits(t, 20, 23);
  }

  private static int digits(String text, int from, int to) {
    return Integer.parseInt(text, from, to, 10);
  }

  private static byte[] toJson(Order order, Customer customer) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream(192);
    try (JsonGenerator out = JSON.createGenerator(bytes)) {
      out.writeStartObject();
      out.writeNumberField("order_id", order.id);
      out.writeNumberField("amount", BigDecimal.valueOf(order.cents, 2));
      out.writeStringField("order_time", format(order.millis));
      out.writeStringField("name", customer == null ? null : customer.name);
      out.writeStringField("tier", customer == null ? null : customer.tier);
      out.writeStringField("country", customer == null ? null : customer.country);
      out.writeEndObject();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    return bytes.toByteArray();
  }

  private static String format(long millis) {
    LocalDateTime time = LocalDateTime.ofInstant(Instant.ofEpochMilli(millis), ZoneOffset.UTC);
    // LocalTime leaves out seconds that are zero.
    return time.toLocalDate() + " " + time.toLocalTime() + (millis % 60_000 == 0 ? ":00Z" : "Z");
  }

  private static byte[] pack(Order order) {
    return ByteBuffer.allocate(24).putLong(order.id).putLong(order.cents).putLong(order.millis).array();
  }

  private static Order unpackOrder(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new Order(in.getLong(), in.getLong(), in.getLong());
  }

  /** Leaves out the time, which the store keeps. */
  private static byte[] pack(Customer customer) {
    return (customer.name + '\0' + customer.tier + '\0' + customer.country).getBytes(UTF_8);
  }

  private static Customer unpackCustomer(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    int first = text.indexOf(0);
    int second = text.indexOf(0, first + 1);
    return new Customer(
        text.substring(0, first), text.substring(first + 1, second), text.substring(second + 1), 0);
  }
}

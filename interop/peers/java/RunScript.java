import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Usage: RunScript SCRIPT [KEY=VALUE]... Runs a SQL script on Flink in this process.
 *
 * <p>A statement ends with a semicolon at the end of a line. The last is a bounded INSERT. When it
 * has finished, prints "job WALL CPU": the nanoseconds used since Flink accepted it, which leaves
 * out the start of the JVM and the cluster, and planning.
 */
public final class RunScript {
  private static final Pattern SET = Pattern.compile("SET '([^']+)' = '([^']*)'");

  public static void main(String[] args) {
    // Flink leaves threads behind that would keep the JVM alive.
    try {
      run(args);
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static void run(String[] args) throws Exception {
    Map<String, String> settings = new HashMap<>();
    for (String setting : List.of(args).subList(1, args.length)) {
      String[] pair = setting.split("=", 2);
      settings.put(pair[0], pair[1]);
    }
    TableEnvironment flink =
        TableEnvironment.create(
            EnvironmentSettings.newInstance()
                .inStreamingMode()
                .withConfiguration(Configuration.fromMap(settings))
                .build());

    TableResult job = null;
    for (String text : Files.readString(Path.of(args[0])).strip().split("(?m);$")) {
      Matcher set = SET.matcher(text.strip());
      if (set.matches()) {
        flink.getConfig().set(set.group(1), set.group(2));
      } else {
        job = flink.executeSql(text);
      }
    }
    long wall = System.nanoTime();
    long cpu = cpuNanos();
    job.await();
    System.out.printf("job %d %d%n", System.nanoTime() - wall, cpuNanos() - cpu);
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}

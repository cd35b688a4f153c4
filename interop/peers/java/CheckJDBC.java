import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

/** Drives the JDBC driver with its default settings. Arguments: HOST:PORT, and whether that is asof. */
public class CheckJDBC {
  interface Action {
    void run() throws Exception;
  }

  static String url;
  static Connection conn;

  public static void main(String[] args) throws Exception {
    url = "jdbc:postgresql://" + args[0] + "/postgres?user=postgres";
    conn = DriverManager.getConnection(url);
    part("ddl", CheckJDBC::ddl);
    part("types", CheckJDBC::types);
    part("batches", CheckJDBC::batches);
    part("copy", CheckJDBC::copy);
    part("failures", CheckJDBC::failures);
    part("cancellation", CheckJDBC::cancellation);
    if (args[1].equals("true")) {
      part("subscription", CheckJDBC::subscription);
    }
    conn.close();
  }

  static void part(String name, Action action) throws Exception {
    action.run();
    conn.setAutoCommit(true);
    System.out.println(name);
  }

  static void same(Object got, Object want) {
    if (!Objects.deepEquals(got, want)) {
      throw new AssertionError(Arrays.deepToString(new Object[] {"got", got, "want", want}));
    }
  }

  static void fails(String state, Action action) throws Exception {
    try {
      action.run();
    } catch (SQLException e) {
      same(e.getSQLState(), state);
      return;
    }
    throw new AssertionError("no error " + state);
  }

  static PreparedStatement prepare(String text, Object... args) throws SQLException {
    PreparedStatement s = conn.prepareStatement(text);
    for (int i = 0; i < args.length; i++) {
      s.setObject(i + 1, args[i]);
    }
    return s;
  }

  static String column(PreparedStatement s) throws SQLException {
    List<String> values = new ArrayList<>();
    for (ResultSet r = s.executeQuery(); r.next(); ) {
      values.add(r.getString(1));
    }
    return String.join(" ", values);
  }

  static void ddl() throws Exception {
    same(conn.getTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
    same(conn.isValid(60), true);
    conn.createStatement().execute("CREATE TABLE j_items (id bigint PRIMARY KEY, name text); CREATE VIEW j_names AS SELECT name FROM j_items");
    same(prepare("INSERT INTO j_items VALUES (?, ?)", 1, "one").executeUpdate(), 1);
    same(column(prepare("SELECT * FROM j_names")), "one");
  }

  static void types() throws Exception {
    PGobject json = new PGobject();
    json.setType("jsonb");
    json.setValue("{\"a\": [1, null]}");
    Object[][] all = {
      {"boolean", true}, {"smallint", (short) -7}, {"integer", 70000}, {"bigint", Long.MIN_VALUE}, {"real", 1.5f}, {"double precision", -0.1},
      {"numeric(12,2)", new BigDecimal("-1234.50")}, {"numeric", new BigDecimal("12345678901234567890.000100")},
      {"text", "it's \u00e9"}, {"varchar(5)", ""}, {"bytea", new byte[] {0, -1}}, {"date", LocalDate.of(1999, 12, 31)},
      {"time", LocalTime.of(23, 59, 59, 999999000)}, {"timestamp", LocalDateTime.of(1969, 7, 20, 20, 17, 40, 5000)},
      {"timestamptz", OffsetDateTime.parse("2026-01-02T03:04:05Z")}, {"interval", new PGInterval(0, 1, -3, 0, 0, 4)},
      {"jsonb", json}, {"uuid", new UUID(1, 2)}, {"integer[]", new Integer[] {1, null, 3}}, {"text[]", new String[] {"a \"b\"", "", null}},
    };
    for (Object[] pair : all) {
      Object want = pair[1];
      conn.createStatement().execute("DROP TABLE IF EXISTS j_types; CREATE TABLE j_types (v " + pair[0] + ")");
      prepare("INSERT INTO j_types VALUES (?), (?)", want, null).executeUpdate();
      // From the fifth run on, the driver names the statement and asks for binary results.
      PreparedStatement query = prepare("SELECT v AS \"" + pair[0] + "\" FROM j_types ORDER BY v IS NULL");
      for (int run = 0; run < 7; run++) {
        ResultSet r = query.executeQuery();
        r.next();
        Object got = want instanceof Object[] ? ((Array) r.getObject(1)).getArray() : want instanceof byte[] ? r.getBytes(1) : r.getObject(1, want.getClass());
        same(got, want);
        r.next();
        same(r.getObject(1), null);
      }
    }
    same(prepare("SELECT name FROM j_items WHERE id = ?").getParameterMetaData().getParameterTypeName(1), "int8");
  }

  static void batches() throws Exception {
    PreparedStatement insert = prepare("INSERT INTO j_items VALUES (?, ?)");
    for (int id = 2; id <= 500; id++) {
      insert.setLong(1, id);
      insert.setString(2, "n" + id);
      insert.addBatch();
    }
    same(Arrays.stream(insert.executeBatch()).sum(), 499);
    conn.setAutoCommit(false);
    same(prepare("DELETE FROM j_items WHERE id > ?", 5).executeUpdate(), 495);
    PreparedStatement parts = prepare("SELECT id FROM j_items ORDER BY id");
    parts.setFetchSize(2);
    same(column(parts), "1 2 3 4 5");
    conn.rollback();
  }

  static void copy() throws Exception {
    conn.setAutoCommit(false);
    String data = "1001,\"a,\"\"b\"\"\"\n1002,\n";
    var api = conn.unwrap(PGConnection.class).getCopyAPI();
    same(api.copyIn("COPY j_items FROM STDIN (FORMAT csv)", new StringReader(data)), 2L);
    StringWriter out = new StringWriter();
    api.copyOut("COPY (SELECT * FROM j_items WHERE id > 1000 ORDER BY id) TO STDOUT (FORMAT csv)", out);
    same(out.toString(), data);
    conn.rollback();
  }

  static void failures() throws Exception {
    fails("42703", () -> prepare("SELECT nme FROM j_items WHERE id = ?", 1).executeQuery());
    Statement batch = conn.createStatement();
    batch.addBatch("DELETE FROM j_items");
    batch.addBatch("INSERT INTO j_items VALUES (NULL)");
    fails("23502", batch::executeBatch);
    conn.setAutoCommit(false);
    conn.setReadOnly(true);
    fails("25006", () -> prepare("DELETE FROM j_items").executeUpdate());
    fails("25P02", () -> prepare("SELECT 1").executeQuery());
    conn.rollback();
    conn.setReadOnly(false);
    same(column(prepare("SELECT count(*) FROM j_items")), "500");
  }

  static void cancellation() throws Exception {
    PreparedStatement slow = prepare("SELECT count(*) FROM j_items a, j_items b, j_items c, j_items d WHERE a.id + b.id + c.id + d.id > ?", 0);
    slow.setQueryTimeout(1); // The driver sends a cancel request.
    fails("57014", slow::executeQuery);
    same(column(prepare("SELECT 1")), "1");
  }

  static void subscription() throws Exception {
    prepare("CREATE MATERIALIZED VIEW j_count AS SELECT count(*) FROM j_items").execute();
    conn.setAutoCommit(false);
    prepare("DECLARE changes CURSOR FOR SUBSCRIBE j_count").execute();
    same(column(prepare("FETCH 100 changes")), "+I");
    try (Connection other = DriverManager.getConnection(url)) {
      other.createStatement().execute("DELETE FROM j_items WHERE id = 1");
    }
    same(column(prepare("FETCH 100 changes")), "-D +I");
  }
}

import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;

/** Prints what a database's JDBC metadata says of the schema public. The argument is its URL. */
public class ReadMetadata {
    public static void main(String[] args) throws SQLException {
        try (Connection c = DriverManager.getConnection(args[0])) {
            DatabaseMetaData m = c.getMetaData();
            System.out.println(c.getCatalog() + " " + c.getSchema() + " " + m.getUserName() + " " + m.getMaxColumnNameLength());
            print("schemas", m.getSchemas(null, "p%"));
            print("tables", m.getTables(null, "public", "%", new String[] {"TABLE", "VIEW", "MATERIALIZED VIEW"}));
            print("all relations", m.getTables(c.getCatalog(), "public", null, null));
            print("columns", m.getColumns(null, "public", "%", "%"));
            print("primary keys", m.getPrimaryKeys(null, "public", "orders"));
            print("no primary key", m.getPrimaryKeys(null, null, "notes"));
            print("row identifier", m.getBestRowIdentifier(null, "public", "orders", 0, true));
            print("foreign keys", m.getImportedKeys(null, "public", "orders"));
            print("indexes", m.getIndexInfo(null, "public", "orders", false, true), "CARDINALITY", "PAGES");
            ResultSetMetaData r = c.createStatement().executeQuery("SELECT * FROM orders").getMetaData();
            for (int i = 1; i <= r.getColumnCount(); i++) {
                System.out.println(r.getColumnName(i) + " " + r.getColumnTypeName(i) + " " + r.getColumnType(i));
            }
        }
    }

    private static void print(String title, ResultSet rows, String... leftOut) throws SQLException {
        System.out.println("== " + title);
        ResultSetMetaData columns = rows.getMetaData();
        while (rows.next()) {
            StringBuilder line = new StringBuilder();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                String name = columns.getColumnLabel(i);
                if (rows.getString(i) != null && !java.util.List.of(leftOut).contains(name.toUpperCase())) {
                    line.append(name).append('=').append(rows.getString(i)).append(' ');
                }
            }
            System.out.println(line);
        }
    }
}

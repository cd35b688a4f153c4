import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;

import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.encryption.EncryptedFiles;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.hadoop.HadoopTables;

/**
 * Acts on the tables of a hadoop catalog. Each line of input is a JSON string of words: an action, a
 * table's location, and arguments. Only "read" takes any table; the others need (id int, name string).
 */
public class DriveIceberg {
  public static void main(String[] args) throws Exception {
    var json = new ObjectMapper();
    var tables = new HadoopTables(new Configuration());
    var in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      List<String> words = List.of(json.readValue(line, String.class).split(" "));
      Object reply;
      try {
        reply = Map.of("out", act(words.get(0), tables.load(words.get(1)), words.subList(2, words.size())));
      } catch (Exception e) {
        reply = Map.of("error", e + " " + List.of(e.getStackTrace()));
      }
      System.out.println(json.writeValueAsString(reply));
    }
  }

  static List<String> act(String action, Table table, List<String> args) throws Exception {
    List<String> out = new ArrayList<>();
    switch (action) {
      case "read" -> {
        for (Record row : IcebergGenerics.read(table).build()) {
          List<String> values = new ArrayList<>();
          // A row that went through position deletes also has its position.
          for (int i = 0; i < table.schema().columns().size(); i++) {
            values.add(row.get(i) == null ? "NULL" : row.get(i).toString());
          }
          out.add(String.join(" ", values));
        }
        return out;
      }
      case "append" -> {
        List<Record> rows = new ArrayList<>();
        for (int i = 0; i < args.size(); i += 2) {
          rows.add(GenericRecord.create(table.schema()).copy("id", Integer.valueOf(args.get(i)), "name", args.get(i + 1)));
        }
        DataFile file = write(table, rows);
        table.newAppend().appendFile(file).commit();
        out.add(file.location());
      }
      case "delete-position" -> {
        var w = new GenericAppenderFactory(table.schema()).newPosDeleteWriter(newFile(table), FileFormat.PARQUET, null);
        w.write(PositionDelete.<Record>create().set(args.get(0), Long.parseLong(args.get(1))));
        w.close();
        table.newRowDelta().addDeletes(w.toDeleteFile()).commit();
      }
      case "delete-equal" -> {
        String column = args.get(0);
        Schema by = table.schema().select(column);
        var w = new GenericAppenderFactory(table.schema(), table.spec(), new int[] {by.findField(column).fieldId()}, by, null)
            .newEqDeleteWriter(newFile(table), FileFormat.PARQUET, null);
        w.write(GenericRecord.create(by).copy(column, column.equals("id") ? (Object) Integer.valueOf(args.get(1)) : args.get(1)));
        w.close();
        table.newRowDelta().addDeletes(w.toDeleteFile()).commit();
      }
      case "compact" -> {
        List<Record> rows = new ArrayList<>();
        IcebergGenerics.read(table).build().forEach(rows::add);
        RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(table.currentSnapshot().snapshotId());
        for (FileScanTask task : table.newScan().planFiles()) {
          rewrite.deleteFile(task.file());
        }
        rewrite.addFile(write(table, rows)).commit();
      }
      case "expire" -> table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
      case "roll-back" -> table.manageSnapshots().rollbackTo(table.currentSnapshot().parentId()).commit();
      case "current" -> out.add(String.valueOf(table.currentSnapshot().snapshotId()));
      default -> throw new IllegalArgumentException(action);
    }
    return out;
  }

  static DataFile write(Table table, List<Record> rows) throws Exception {
    var w = new GenericAppenderFactory(table.schema()).newDataWriter(newFile(table), FileFormat.PARQUET, null);
    rows.forEach(w::write);
    w.close();
    return w.toDataFile();
  }

  static EncryptedOutputFile newFile(Table table) {
    return EncryptedFiles.plainAsEncryptedOutput(table.io().newOutputFile(table.location() + "/data/" + UUID.randomUUID() + ".parquet"));
  }
}

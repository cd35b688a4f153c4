import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import io.apicurio.registry.utils.converter.avro.AvroData;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Reads a JSON array of {"action", "schema", "input"} from standard input, and prints an array of
 * {"schema", "output"}. Inputs and outputs are base64. avro.go describes the actions.
 */
public final class ConvertAvro {
  public static void main(String[] args) throws IOException {
    ObjectMapper json = new ObjectMapper();
    JsonConverter connect = new JsonConverter();
    connect.configure(Map.of("schemas.enable", true, "replace.null.with.default", false), false);
    AvroData mapping = new AvroData(100);

    ArrayNode answers = json.createArrayNode();
    for (JsonNode request : json.readTree(System.in)) {
      byte[] input = request.get("input").binaryValue();
      String action = request.get("action").asText();
      Schema schema;
      byte[] output;
      if (action.equals("connect")) {
        var message = connect.toConnectData("topic", input);
        schema = mapping.fromConnectSchema(message.schema());
        output = write(schema, mapping.fromConnectData(message.schema(), message.value()));
      } else {
        schema = new Schema.Parser().parse(request.get("schema").asText());
        output = action.equals("read") ? show(schema, input) : write(schema, parse(schema, input));
      }
      answers.addObject().put("schema", schema.toString()).put("output", output);
    }
    json.writeValue(System.out, answers);
  }

  private static Object parse(Schema schema, byte[] text) throws IOException {
    var decoder = DecoderFactory.get().jsonDecoder(schema, new String(text, StandardCharsets.UTF_8));
    return new GenericDatumReader<>(schema).read(null, decoder);
  }

  /** The blocking encoder gives arrays and maps their sizes, which few other writers do. */
  private static byte[] write(Schema schema, Object datum) throws IOException {
    var out = new ByteArrayOutputStream();
    var encoder = EncoderFactory.get().blockingBinaryEncoder(out, null);
    new GenericDatumWriter<>(schema).write(datum, encoder);
    encoder.flush();
    return out.toByteArray();
  }

  private static byte[] show(Schema schema, byte[] datum) throws IOException {
    GenericData model = new GenericData();
    model.addLogicalTypeConversion(new Conversions.DecimalConversion());
    model.addLogicalTypeConversion(new Conversions.UUIDConversion());
    model.addLogicalTypeConversion(new TimeConversions.DateConversion());
    model.addLogicalTypeConversion(new TimeConversions.TimeMillisConversion());
    model.addLogicalTypeConversion(new TimeConversions.TimeMicrosConversion());
    model.addLogicalTypeConversion(new TimeConversions.TimestampMillisConversion());
    model.addLogicalTypeConversion(new TimeConversions.TimestampMicrosConversion());
    var decoder = DecoderFactory.get().binaryDecoder(datum, null);
    Object value = new GenericDatumReader<>(schema, schema, model).read(null, decoder);
    if (!decoder.isEnd()) {
      throw new IOException("bytes follow the datum");
    }
    return model.toString(value).getBytes(StandardCharsets.UTF_8);
  }
}

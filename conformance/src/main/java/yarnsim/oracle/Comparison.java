package yarnsim.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/** Puts a case's calls to Hadoop until an answer differs from the one that the case holds. */
final class Comparison {
  /** The one call for which Hadoop logs its reasons. */
  private static final int DEBUG_LINE = Integer.getInteger("yarnsim.debugLine", 0);

  private final ObjectNode verdict = JsonNodeFactory.instance.objectNode();
  private final BufferedReader calls;
  private final BufferedReader answers;
  private ObjectNode nextAnswer;
  private volatile int line;
  private long containers;

  private Comparison(BufferedReader calls, BufferedReader answers) throws IOException {
    this.calls = calls;
    this.answers = answers;
    nextAnswer = Json.parse(answers.readLine());
  }

  /**
   * `outcome` is same, differs, crash or unsupported; `line` and `containers` say how far it got.
   * If Hadoop hangs, this never returns, and another thread gives the verdict to `lastWords`.
   */
  static ObjectNode verdict(Path folder, Consumer<ObjectNode> lastWords) throws IOException {
    try (BufferedReader calls = open(folder, "calls.jsonl"); BufferedReader answers = open(folder, "answers.jsonl")) {
      return new Comparison(calls, answers).run(folder, lastWords);
    }
  }

  private ObjectNode run(Path folder, Consumer<ObjectNode> lastWords) {
    Runnable giveUp = () ->
        lastWords.accept(verdict.put("outcome", "hang").put("line", line).put("containers", containers));
    try (Calls hadoop = new Calls(folder); Watchdog watchdog = new Watchdog(() -> line, giveUp)) {
      verdict.put("outcome", agrees(hadoop) ? "same" : "differs");
    } catch (Unsupported refusal) {
      verdict.put("outcome", "unsupported").put("detail", refusal.getMessage());
    } catch (Exception | AssertionError crash) {
      StringWriter trace = new StringWriter();
      crash.printStackTrace(new PrintWriter(trace));
      verdict.put("outcome", "crash").put("detail", trace.toString());
    }
    return verdict.put("line", line).put("containers", containers);
  }

  private boolean agrees(Calls hadoop) throws Exception {
    for (ObjectNode call; (call = Json.parse(calls.readLine())) != null; ) {
      line++;
      refuseIfLacking(call);
      if (line == DEBUG_LINE) {
        Logger.getRootLogger().setLevel(Level.DEBUG);
      }
      ObjectNode actual = hadoop.answer(call);
      if (line == DEBUG_LINE) {
        Logger.getRootLogger().setLevel(Level.toLevel(System.getProperty("yarnsim.log")));
      }
      ObjectNode expected = expected();
      if (!actual.equals(Comparison::compareValues, expected)) {
        verdict.set("hadoop", actual);
        verdict.set("expected", expected);
        verdict.put("detail", hadoop.state().around(call, actual, expected));
        return false;
      }
      containers += actual.path("allocated").size();
    }
    if (nextAnswer != null) {
      throw new Unsupported("an answer to line " + nextAnswer.get("line") + ", which holds no call");
    }
    return true;
  }

  private ObjectNode expected() throws IOException {
    if (nextAnswer == null || nextAnswer.path("line").asInt() != line) {
      return JsonNodeFactory.instance.objectNode();
    }
    ObjectNode answer = nextAnswer;
    answer.remove("line");
    nextAnswer = Json.parse(answers.readLine());
    return answer;
  }

  /** Names all that the driver lacks in the rest of the case, so that one refusal tells the whole story. */
  private void refuseIfLacking(ObjectNode first) throws IOException {
    if (Calls.lacks(first) == null) {
      return;
    }
    Set<String> lacking = new TreeSet<>();
    for (ObjectNode call = first; call != null; call = Json.parse(calls.readLine())) {
      if (Calls.lacks(call) != null) {
        lacking.add(Calls.lacks(call));
      }
    }
    throw new Unsupported(String.join(", ", lacking));
  }

  /** Jackson tells an int from a long of the same value. */
  private static int compareValues(JsonNode a, JsonNode b) {
    return a.isIntegralNumber() && b.isIntegralNumber() ? Long.compare(a.asLong(), b.asLong()) : a.equals(b) ? 0 : 1;
  }

  private static BufferedReader open(Path folder, String name) throws IOException {
    if (Files.exists(folder.resolve(name))) {
      return Files.newBufferedReader(folder.resolve(name));
    }
    GZIPInputStream packed = new GZIPInputStream(Files.newInputStream(folder.resolve(name + ".gz")));
    return new BufferedReader(new InputStreamReader(packed, StandardCharsets.UTF_8));
  }
}

package yarnsim.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** The driver's two ways of being used. Both read a line on stdin and answer with a line of JSON. */
public final class Oracle {
  private static final String USAGE = """
      usage: Oracle answer CASE   reads calls, writes Hadoop's answers
             Oracle compare       reads names of case folders, writes a verdict on each""";
  private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

  private Oracle() {}

  private interface Responder {
    JsonNode to(String line) throws Exception;
  }

  public static void main(String[] args) {
    System.getProperties().putIfAbsent("yarnsim.log", "OFF");
    try {
      CurrentSubject.install();
      if (args.length == 2 && args[0].equals("answer")) {
        try (Calls calls = new Calls(Path.of(args[1]))) {
          serve(call -> calls.answer(Json.parse(call)));
        }
      } else if (args.length == 1 && args[0].equals("compare")) {
        serve(folder -> Comparison.verdict(Path.of(folder), verdict -> {
          OUT.println(verdict);
          System.exit(1);
        }));
      } else {
        System.err.println(USAGE);
        System.exit(2);
      }
    } catch (Throwable e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0); // Hadoop leaves idle timer threads behind.
  }

  private static void serve(Responder responder) throws Exception {
    System.setOut(System.err); // Only answers may reach stdout.
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      OUT.println(responder.to(line));
    }
  }
}

package yarnsim.oracle;

import java.util.regex.Pattern;

/** Turns Hadoop's refusal texts into short codes. */
final class Reasons {
  /** Code and tell-tale words; the first match wins. */
  private static final String[][] CODES = {
    {"label", "label"},
    {"resource", "invalid resource request|zero amount|0 amount"},
    {"stopped", "is stopped"},
    {"max_apps", "already has|application limit|maxRunningApps|would be runnable"},
    {"max_share", "maxShare"},
    {"acl", "permission|cannot submit applications|cannot perform"},
    {"placement", "placement|mapping|failed to place"},
    {"queue", "unknown queue|ambiguous|leaf|not found|n.t exist|submission by user"},
  };

  private Reasons() {}

  /** A text that fits no code stops the run, so that no case records a guess. */
  static String of(String text) {
    for (String[] code : CODES) {
      if (Pattern.compile(code[1], Pattern.CASE_INSENSITIVE).matcher(text).find()) {
        return code[0];
      }
    }
    throw new Unsupported("a reason code for: " + text);
  }
}

package yarnsim.oracle;

/** A call or setting that this driver cannot put to Hadoop, as opposed to a crash of Hadoop's own. */
final class Unsupported extends RuntimeException {
  private static final long serialVersionUID = 1;

  Unsupported(String message) {
    super(message);
  }
}

package yarnsim.oracle;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import org.apache.hadoop.security.SaslPlainServer;

/**
 * Lets Hadoop 3.4.1 start on today's Java. It finds the current user with {@code Subject.getSubject},
 * which throws since Java 24, so that call is replaced by its successor, {@code Subject.current}.
 */
final class CurrentSubject {
  private static final ClassDesc SUBJECT = ClassDesc.of("javax.security.auth.Subject");
  /** Any class of the same package will do: it lends the right to define one there. */
  private static final Class<?> NEIGHBOUR = SaslPlainServer.class;

  private CurrentSubject() {}

  /** Must run before anything loads {@code UserGroupInformation}. */
  static void install() throws IOException, IllegalAccessException {
    try (InputStream published = NEIGHBOUR.getResourceAsStream("UserGroupInformation.class")) {
      ClassFile files = ClassFile.of();
      ClassTransform mend = ClassTransform.transformingMethodBodies(CurrentSubject::replaceCall);
      byte[] mended = files.transformClass(files.parse(published.readAllBytes()), mend);
      MethodHandles.privateLookupIn(NEIGHBOUR, MethodHandles.lookup()).defineClass(mended);
    }
  }

  private static void replaceCall(CodeBuilder code, CodeElement element) {
    if (element instanceof InvokeInstruction call
        && call.owner().matches(SUBJECT)
        && call.name().equalsString("getSubject")) {
      code.pop().invokestatic(SUBJECT, "current", MethodTypeDesc.of(SUBJECT));
    } else {
      code.with(element);
    }
  }
}

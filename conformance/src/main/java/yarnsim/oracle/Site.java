package yarnsim.oracle;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.CachedDNSToSwitchMapping;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.NullGroupsMapping;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** What Hadoop sees of its surroundings: a private conf folder, made-up hosts, no DNS, no OS groups. */
final class Site implements AutoCloseable {
  private static final List<String> THREADED_MODES = List.of(
      "yarn.scheduler.capacity.schedule-asynchronously.enable",
      "yarn.scheduler.capacity.multi-node-placement-enabled",
      "yarn.scheduler.fair.continuous-scheduling-enabled");
  private static final Map<String, String> RACKS = new HashMap<>();

  private final Path caseDir;
  private final Path live = Files.createTempDirectory("yarnsim-oracle");

  /** Must run before any Hadoop or java.net name lookup. */
  Site(Path caseDir) throws IOException {
    this.caseDir = caseDir;
    RACKS.clear();
    if (System.getProperty("jdk.net.hosts.file") == null) {
      Path hosts = Files.writeString(Files.createTempFile("yarnsim-oracle", ".hosts"), "127.0.0.1 localhost\n");
      hosts.toFile().deleteOnExit();
      System.setProperty("jdk.net.hosts.file", hosts.toString());
    }
    System.setProperty("HADOOP_USER_NAME", "yarn");
    ClassLoader parent = Site.class.getClassLoader();
    Thread.currentThread().setContextClassLoader(new URLClassLoader(new URL[] {live.toUri().toURL()}, parent) {
      @Override
      public URL getResource(String name) { // The case's files win over any in a jar.
        URL own = findResource(name);
        return own != null ? own : super.getResource(name);
      }
    });
  }

  /** Copies one of the case's conf folders over the live one, as an administrator would. */
  void install(String folder) throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(caseDir.resolve(folder), "*.xml")) {
      for (Path file : files) {
        Files.copy(file, live.resolve(file.getFileName()), StandardCopyOption.REPLACE_EXISTING);
      }
    }
  }

  YarnConfiguration configuration() throws IOException {
    install("conf");
    YarnConfiguration conf = new YarnConfiguration();
    conf.set("yarn.resourcemanager.hostname", "127.0.0.1");
    conf.set("yarn.resourcemanager.node-ip-cache.expiry-interval-secs", "86400");
    conf.set("yarn.resourcemanager.recovery.enabled", "false");
    conf.set("yarn.resourcemanager.ha.enabled", "false");
    conf.set("yarn.timeline-service.enabled", "false");
    conf.set("net.topology.node.switch.mapping.impl", Racks.class.getName());
    conf.set("hadoop.security.group.mapping", NullGroupsMapping.class.getName());
    refuseThreadedModes(conf);
    return conf;
  }

  private static void refuseThreadedModes(Configuration site) {
    Configuration all = new Configuration(site);
    all.addResource("capacity-scheduler.xml");
    boolean fair = all.get("yarn.resourcemanager.scheduler.class", "").endsWith("FairScheduler");
    for (String mode : THREADED_MODES) {
      if (mode.contains(".fair.") == fair && all.getBoolean(mode, false)) {
        throw new Unsupported("the setting " + mode + ", which needs Hadoop's own threads");
      }
      site.setBoolean(mode, false); // Hadoop 3.5 schedules asynchronously unless told not to.
    }
  }

  void addHost(String host, String rack) {
    RACKS.put(host, rack);
    NetUtils.addStaticResolution(host, "127.0.0.1"); // Container tokens need an address.
  }

  @Override
  public void close() throws IOException {
    for (File file : live.toFile().listFiles()) {
      Files.delete(file.toPath());
    }
    Files.delete(live);
  }

  /** Extends the caching class so that Hadoop does not wrap it in one, which would look names up. */
  public static final class Racks extends CachedDNSToSwitchMapping {
    public Racks() {
      super(null);
    }

    @Override
    public List<String> resolve(List<String> hosts) {
      return hosts.stream().map(RACKS::get).collect(Collectors.toList());
    }
  }
}

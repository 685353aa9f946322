import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import org.apache.zookeeper.data.ACL;
import org.apache.zookeeper.data.Stat;

/** The lines of `zkstore export`. */
final class JsonLines {
    static JsonObject line(String kind) {
        return new JsonObject().put("kind", kind);
    }

    static String hex(long value) {
        return "0x" + Long.toHexString(value);
    }

    static JsonObject node(String path, byte[] data, List<ACL> acl, Stat stat) {
        JsonObject line = line("node").put("path", path);
        putData(line, data);
        line.put("acl", acl == null ? null : acl.stream().map(JsonLines::grant).toList());
        return line.put("czxid", hex(stat.getCzxid()))
            .put("mzxid", hex(stat.getMzxid()))
            .put("pzxid", hex(stat.getPzxid()))
            .put("ctime", stat.getCtime())
            .put("mtime", stat.getMtime())
            .put("version", stat.getVersion())
            .put("cversion", stat.getCversion())
            .put("aversion", stat.getAversion())
            .put("ephemeral_owner", hex(stat.getEphemeralOwner()));
    }

    /** In byte order: paths may hold no surrogates, so it is the same as Java's order. */
    static List<String> childPaths(String parent, Collection<String> names) {
        String prefix = parent.equals("/") ? "/" : parent + "/";
        return names.stream().sorted().map(name -> prefix + name).toList();
    }

    private static JsonObject grant(ACL grant) {
        return new JsonObject()
            .put("perms", grant.getPerms())
            .put("scheme", grant.getId().getScheme())
            .put("id", grant.getId().getId());
    }

    private static void putData(JsonObject line, byte[] data) {
        if (data == null) {
            line.put("data", null);
            return;
        }
        try {
            line.put("data", UTF_8.newDecoder().decode(ByteBuffer.wrap(data)).toString());
        } catch (CharacterCodingException notText) {
            line.put("data_base64", Base64.getEncoder().encodeToString(data));
        }
    }
}

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.zookeeper.KeeperException.NoNodeException;
import org.apache.zookeeper.data.ACL;
import org.apache.zookeeper.data.Stat;
import org.apache.zookeeper.server.DataNode;
import org.apache.zookeeper.server.DataTree;

/**
 * A node as a tree holds it. A tree from damaged files may list a child that it lacks, which has no
 * stat here, or name an ACL that it lacks, which is null here.
 */
record StoredNode(String path, byte[] data, List<ACL> acl, Stat stat, List<String> children) {
    /** All that the lists of children lead to from the root, in the order of an export. */
    static Stream<StoredNode> allIn(DataTree tree) {
        Deque<String> pending = new ArrayDeque<>();
        return Stream.iterate(read(tree, "/"), Objects::nonNull, node -> {
            for (int child = node.children.size() - 1; child >= 0; child--) {
                pending.push(node.children.get(child));
            }
            return pending.isEmpty() ? null : read(tree, pending.pop());
        });
    }

    boolean exists() {
        return stat != null;
    }

    JsonObject line() {
        return exists() ? JsonLines.node(path, data, acl, stat) : JsonLines.line("missing").put("path", path);
    }

    private static StoredNode read(DataTree tree, String path) {
        try {
            Stat stat = new Stat();
            byte[] data = tree.getData(path, stat, null);
            DataNode node = tree.getNode(path);
            // Undo the two changes that are made to a stat for clients.
            stat.setCversion(node.stat.getCversion());
            stat.setEphemeralOwner(node.stat.getEphemeralOwner());
            Set<String> names = new HashSet<>(node.getChildren());
            if (path.equals("/")) {
                names.remove(""); // It would be the root again, without end.
            }
            return new StoredNode(path, data, aclOf(tree, node), stat, JsonLines.childPaths(path, names));
        } catch (NoNodeException missing) {
            return new StoredNode(path, null, null, null, List.of());
        }
    }

    private static List<ACL> aclOf(DataTree tree, DataNode node) {
        try {
            return tree.getACL(node);
        } catch (RuntimeException notInTheTable) {
            return null;
        }
    }
}

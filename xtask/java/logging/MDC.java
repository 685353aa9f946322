package org.slf4j;

/** Stands in for SLF4J's class of this name, which would look for a binding. */
public final class MDC {
    public static void put(String key, String value) {}
}

/* What Agent_OnAttach returns, which is all that the JVM passes on to `wick attach`. */
#ifndef WICK_WIRE_JVM_ATTACH_H
#define WICK_WIRE_JVM_ATTACH_H

enum jvm_attach_result { JVM_ATTACH_STARTED, JVM_ATTACH_BUSY, JVM_ATTACH_FAILED };

#endif

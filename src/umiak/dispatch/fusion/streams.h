#pragma once

// A program orders a GPU's streams by where it called its ops, and a deferred op runs later than
// that. So a value is deferred there only while all threads are on the default stream, and all are
// computed before a program can order anything against that stream.

#include <memory>

#include "umiak/core/storage.h"

namespace umiak {

/// Whether no thread is on another stream, and there is a compiler.
bool gpu_can_defer();

/// Returns false if a thread has left the default stream since, and the value cannot wait.
bool note_gpu_value(std::weak_ptr<Storage> value);

/// Queues the work of all threads' deferred values. It must come before an event is recorded, and
/// before the host asks whether a stream is done.
void compute_gpu_values();

/// Has a stream take this thread's work. It first waits for the default one, if that has had
/// deferred values.
void switch_stream(int stream);

}  // namespace umiak

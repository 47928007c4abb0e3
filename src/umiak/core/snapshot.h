#pragma once

#include <memory>
#include <vector>

#include "umiak/core/array.h"
#include "umiak/core/function_ref.h"

namespace umiak {

/// Copy-on-write for one array: while this lives, the array keeps the values that it has now. It
/// goes on sharing its memory, and is pointed at a copy only when somebody is about to write there.
class Snapshot {
 public:
  /// `array` must have data, and outlive this. `reader` is the deferred storage, if any, whose
  /// recipe needs the array.
  explicit Snapshot(Array& array, std::weak_ptr<Storage> reader = {});
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  /// The array, safely even while another thread separates it.
  Array read() const;

  /// The deferred storages that read `storage`. To compute those spares them a copy.
  static std::vector<std::shared_ptr<Storage>> readers_of(Storage& storage);

  /// Points every snapshot of `storage` at a copy. Those of equal arrays share one.
  static void separate(Storage& storage, FunctionRef<Array(const Array&)> copy_of);

 private:
  void unlink(Storage& storage);

  Array& array_;
  std::weak_ptr<Storage> storage_;
  std::weak_ptr<Storage> reader_;
  Snapshot* previous_ = nullptr;
  Snapshot* next_ = nullptr;
  bool is_linked_ = true;
};

}  // namespace umiak

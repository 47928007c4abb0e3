#include "umiak/core/snapshot.h"

#include <algorithm>
#include <map>

namespace umiak {

Snapshot::Snapshot(Array& array, std::weak_ptr<Storage> reader)
    : array_(array), storage_(array.storage()), reader_(std::move(reader)) {
  Storage& storage = *array.storage();
  const std::scoped_lock lock(storage.mutex_);
  next_ = storage.snapshots_.load(std::memory_order_relaxed);
  if (next_ != nullptr) next_->previous_ = this;
  storage.snapshots_.store(this, std::memory_order_relaxed);
}

Snapshot::~Snapshot() {
  if (const std::shared_ptr<Storage> storage = storage_.lock()) {
    const std::scoped_lock lock(storage->mutex_);
    if (is_linked_) unlink(*storage);
  }
}

Array Snapshot::read() const {
  const std::shared_ptr<Storage> storage = storage_.lock();
  if (!storage) return array_;
  const std::scoped_lock lock(storage->mutex_);
  return array_;
}

std::vector<std::shared_ptr<Storage>> Snapshot::readers_of(Storage& storage) {
  std::vector<std::shared_ptr<Storage>> readers;
  const std::scoped_lock lock(storage.mutex_);
  for (const Snapshot* each = storage.snapshots_; each != nullptr; each = each->next_) {
    if (std::shared_ptr<Storage> reader = each->reader_.lock())
      readers.push_back(std::move(reader));
  }
  return readers;
}

// Even those that the write will miss get a copy. Each is then copied once, where a loop that fills
// a buffer row by row would otherwise test all earlier rows at every step.
void Snapshot::separate(Storage& storage, FunctionRef<Array(const Array&)> copy_of) {
  struct Copied {
    Array original;
    Array copy;
  };
  std::multimap<const std::byte*, Copied> done;
  const std::scoped_lock lock(storage.mutex_);
  while (Snapshot* snapshot = storage.snapshots_.load(std::memory_order_relaxed)) {
    Array& array = snapshot->array_;
    array.attach();
    const auto [first, last] = done.equal_range(array.data());
    auto same = std::find_if(first, last, [&](const auto& entry) {
      const Array& other = entry.second.original;
      return other.dtype() == array.dtype() && other.shape() == array.shape() &&
             other.strides() == array.strides();
    });
    if (same == last) same = done.emplace(array.data(), Copied{array, copy_of(array)});
    array = same->second.copy;
    snapshot->unlink(storage);
  }
}

void Snapshot::unlink(Storage& storage) {
  if (next_ != nullptr) next_->previous_ = previous_;
  if (previous_ != nullptr) {
    previous_->next_ = next_;
  } else {
    storage.snapshots_.store(next_, std::memory_order_relaxed);
  }
  is_linked_ = false;
}

}  // namespace umiak

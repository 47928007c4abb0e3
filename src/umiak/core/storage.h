#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "umiak/core/allocator.h"
#include "umiak/core/place.h"

namespace umiak {

class Snapshot;
struct Recipe;

/// Some of a GPU's streams, with a bit for each.
using StreamSet = uint64_t;

/// The memory behind an array and all its views, with a count of the writes to it.
class Storage {
 public:
  /// Uninitialised memory.
  Storage(size_t bytes, Place place) : size_(bytes), place_(place) {
    if (!place.is_cpu()) {
      allocate_by_gpu(bytes);
      return;
    }
    if (bytes > small_.size()) block_ = allocate_host(bytes);
    data_.store(block_.base != nullptr ? block_.data : small_.data(), std::memory_order_relaxed);
  }

  /// Deferred: it has no memory until `fulfil`. See dispatch/fusion/fusion.h.
  Storage(std::shared_ptr<Recipe> recipe, size_t bytes, Place place)
      : size_(bytes), recipe_(std::move(recipe)), place_(place) {}

  /// Another library's memory, which lives as long as `owner`.
  Storage(std::byte* data, Place place, std::shared_ptr<void> owner)
      : data_(data), owner_(std::move(owner)), place_(place) {}

  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  ~Storage() {
    if (!place_.is_cpu()) {
      release_by_gpu();
    } else if (block_.base != nullptr) {
      free_host(block_);
    }
  }

  std::byte* data() const { return data_.load(std::memory_order_acquire); }
  Place place() const { return place_; }

  /// In bytes. It is 0 for another library's memory.
  size_t size() const { return size_; }

  /// Null once it has its values.
  std::shared_ptr<Recipe> recipe();

  /// Takes the memory of `computed` in place of its recipe, unless another thread was first.
  void fulfil(Storage& computed);

  /// Whether another library has the memory too, and may write to it unseen.
  bool is_external() const { return owner_ != nullptr || exported_; }
  void set_exported() { exported_ = true; }

  /// Notes that a stream has work on this memory, which must not be used again before that is done.
  void use_on(int stream) {
    const StreamSet bit = StreamSet{1} << stream;
    if ((streams_.load(std::memory_order_relaxed) & bit) == 0) streams_ |= bit;
  }

  /// See dispatch/layout.h.
  bool hides_layout() const { return hides_layout_; }
  void hide_layout() { hides_layout_ = true; }

  /// Whether some array must get a copy before anybody writes here.
  bool has_snapshots() const { return snapshots_.load(std::memory_order_relaxed) != nullptr; }

  int64_t version() const { return version_.load(std::memory_order_relaxed); }
  void count_write() { version_.store(version() + 1, std::memory_order_relaxed); }

 private:
  friend class Snapshot;

  void allocate_by_gpu(size_t bytes);
  void release_by_gpu() noexcept;

  /// Scalars and tiny tensors need no allocation of their own.
  alignas(16) std::array<std::byte, 64> small_;
  std::atomic<std::byte*> data_ = nullptr;
  size_t size_ = 0;
  HostBlock block_;
  std::shared_ptr<void> owner_;
  std::atomic<int64_t> version_ = 0;
  std::atomic<Snapshot*> snapshots_ = nullptr;  // the head of a list
  std::shared_ptr<Recipe> recipe_;
  std::mutex mutex_;  // for the snapshots and the recipe
  std::atomic<StreamSet> streams_ = 0;
  Place place_;
  bool exported_ = false;
  bool hides_layout_ = false;
};

}  // namespace umiak

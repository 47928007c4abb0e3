#pragma once

#include <cstddef>

namespace umiak {

/// Memory for work that recurs at ever new sizes, as a model's runs do. The allocator's cache keeps
/// blocks of each size apart. Here any freed space serves any size, so what stays resident is about
/// the most that was in use at once.
///
/// Its blocks may outlive it, and any thread may free them.
class Arena {
 public:
  class Pages;

  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Returns what is not in use to the system.
  void trim();

  /// For a scope, this thread's large host allocations come from the arena.
  class Use {
   public:
    explicit Use(Arena& arena);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    Pages* before_;
  };

  // For the allocator alone.

  /// Null outside any `Use`.
  static Pages* current();
  /// Null if the system has no more.
  static std::byte* take(Pages& pages, size_t bytes);
  static void put(Pages& pages, std::byte* block) noexcept;

 private:
  Pages* pages_;
};

}  // namespace umiak

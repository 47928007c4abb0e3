#pragma once

// What a kernel's threads can do together. Without nvcc, the tests' mock does it on the host.

#include <array>
#include <cstring>
#include <functional>
#include <utility>

#ifdef __CUDACC__
#define UMIAK_DEVICE __device__
#define UMIAK_OUTLINED __device__ __noinline__
#define UMIAK_UNROLL _Pragma("unroll")
#define UMIAK_ROLLED _Pragma("unroll 1")
#else
#define UMIAK_DEVICE
#define UMIAK_OUTLINED
#define UMIAK_UNROLL
#define UMIAK_ROLLED
#endif

namespace umiak::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

#ifdef __CUDACC__

__device__ inline int thread_in_block() { return static_cast<int>(threadIdx.x); }

/// The value of the thread whose number differs by the bit `distance`. All of the warp's `members`
/// must call it.
template <class T>
__device__ T shuffle_xor(unsigned members, T value, int distance) {
  unsigned words[(sizeof(T) + 3) / 4]{};
  memcpy(words, &value, sizeof(T));
  UMIAK_UNROLL for (unsigned& word : words) word = __shfl_xor_sync(members, word, distance);
  memcpy(&value, words, sizeof(T));
  return value;
}

/// Waits for all threads of the block, and sees what they wrote.
__device__ inline void barrier() { __syncthreads(); }

/// Uninitialised memory that the threads of a block share.
template <class T, int kCount>
__device__ T* shared_memory() {
  __shared__ __align__(16) unsigned char room[kCount * sizeof(T)];
  return reinterpret_cast<T*>(room);
}

/// Whether this thread was the first to ask since the word was zero.
__device__ inline bool claim(int* word) { return atomicExch(word, 1) == 0; }

/// Lets the host see this thread's writes so far before any later one.
__device__ inline void publish() { __threadfence_system(); }

#else

// The mock's fused kernels may be libraries of their own, which call these.
#pragma GCC visibility push(default)

namespace mock {

/// Runs `work` when the current stream gets there.
void enqueue(std::function<void()> work);

/// Calls `member(lane)` in `size` cooperating threads, of which the first is `first` in its block.
void run_team(int first, int size, const std::function<void(int)>& member);

void shuffle_xor(unsigned members, void* value, size_t bytes, int distance);
std::byte* shared_memory(size_t bytes);

}  // namespace mock

int thread_in_block();
void barrier();

#pragma GCC visibility pop

template <class T>
T shuffle_xor(unsigned members, T value, int distance) {
  mock::shuffle_xor(members, &value, sizeof(T), distance);
  return value;
}

template <class T, int kCount>
T* shared_memory() {
  return reinterpret_cast<T*>(mock::shared_memory(kCount * sizeof(T)));
}

inline bool claim(int* word) { return std::exchange(*word, 1) == 0; }
inline void publish() {}

#endif

}  // namespace umiak::cuda

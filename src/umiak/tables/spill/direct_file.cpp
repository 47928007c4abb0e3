#include "umiak/tables/spill/direct_file.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "umiak/core/error.h"

namespace umiak::tables {
namespace {

constexpr Check kCheck{"HashEmbedding"};

/// The reads in flight. The disk of `benchmarks.tables spilled` gains nothing from more.
constexpr int64_t kDepth = 256;

std::string reason(int code) { return std::generic_category().message(code); }

/// A thread's queue in Linux's AIO, which containers allow where they forbid io_uring. A read takes
/// half the processor time that it takes a pool of threads.
class ReadQueue {
 public:
  ReadQueue() = default;
  ReadQueue(const ReadQueue&) = delete;
  ReadQueue& operator=(const ReadQueue&) = delete;
  ~ReadQueue() {
    if (owner_ == getpid()) syscall(SYS_io_destroy, context_);
  }

  /// Returns whether each was done in full. None is if the system gives no queue.
  std::vector<bool> run(int descriptor, std::span<const DirectFile::Read> reads) {
    if (std::exchange(owner_, getpid()) != getpid()) {
      context_ = 0;
      syscall(SYS_io_setup, kDepth, &context_);
    }
    std::vector<bool> done(reads.size());
    std::vector<iocb> requests(reads.size());
    std::vector<iocb*> waiting;
    for (size_t i = 0; i < reads.size(); ++i) {
      requests[i].aio_data = i;
      requests[i].aio_lio_opcode = IOCB_CMD_PREAD;
      requests[i].aio_fildes = static_cast<uint32_t>(descriptor);
      requests[i].aio_buf = reinterpret_cast<uintptr_t>(reads[i].into.data());
      requests[i].aio_nbytes = reads[i].into.size();
      requests[i].aio_offset = reads[i].offset;
      waiting.push_back(&requests[i]);
    }
    std::array<io_event, kDepth> events;
    for (int64_t sent = 0, flying = 0;;) {
      const int64_t room = std::min(std::ssize(waiting) - sent, kDepth - flying);
      const auto taken =
          std::max(syscall(SYS_io_submit, context_, room, waiting.data() + sent), 0L);
      sent += taken;
      flying += taken;
      if (flying == 0) return done;
      const int64_t least = std::min(flying, kDepth / 4);
      const auto ended = syscall(SYS_io_getevents, context_, least, kDepth, events.data(), nullptr);
      for (const io_event& event : std::span(events).first(std::max(ended, 0L))) {
        done[event.data] = event.res == std::ssize(reads[event.data].into);
        --flying;
      }
    }
  }

 private:
  aio_context_t context_ = 0;
  pid_t owner_ = 0;
};

int nameless_file(const std::string& directory) {
  std::string path = directory + "/.umiak-rows-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) {
    const int code = errno;
    kCheck.fail(code == ENOSPC || code == EDQUOT ? ErrorKind::Memory : ErrorKind::Value,
                "cannot make a file in ", directory, ": ", reason(code));
  }
  unlink(path.c_str());
  fcntl(descriptor, F_SETFL, O_DIRECT);
  return descriptor;
}

}  // namespace

DirectFile::DirectFile(std::string directory)
    : directory_(std::move(directory)), descriptor_(nameless_file(directory_)), owner_(getpid()) {}

DirectFile::~DirectFile() { close(descriptor_); }

bool DirectFile::is_inherited() const { return owner_ != getpid(); }

void DirectFile::append(std::span<const std::byte> bytes) {
  int64_t end = size_;
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), end);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) {
      kCheck.fail(ErrorKind::Memory, "cannot write rows to ", directory_, ": ", reason(errno));
    }
    bytes = bytes.subspan(static_cast<size_t>(count));
    end += count;
  }
  size_ = end;
}

void DirectFile::read(std::span<const Read> reads) const {
  thread_local ReadQueue queue;
  const std::vector<bool> done =
      reads.size() > 1 ? queue.run(descriptor_, reads) : std::vector<bool>(reads.size());
  for (size_t i = 0; i < reads.size(); ++i) {
    if (!done[i]) read_one(reads[i]);
  }
}

void DirectFile::read_one(Read read) const {
  while (!read.into.empty()) {
    const ssize_t count = pread(descriptor_, read.into.data(), read.into.size(), read.offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      kCheck.fail(ErrorKind::Runtime, "cannot read rows from ", directory_, ": ",
                  reason(count < 0 ? errno : EIO));
    }
    read = {read.offset + count, read.into.subspan(static_cast<size_t>(count))};
  }
}

}  // namespace umiak::tables

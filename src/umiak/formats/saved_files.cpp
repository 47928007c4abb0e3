#include "umiak/formats/saved_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <fstream>
#include <set>
#include <thread>
#include <utility>

#include "umiak/core/error.h"

namespace umiak {
namespace {

namespace fs = std::filesystem;

constexpr const char* kClaims = ".umiak-saving";
constexpr const char* kJournal = "journal";

struct Status {
  int64_t size;
  int64_t written;
  uint64_t inode;
  bool is_file;
};

std::optional<Status> status_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  const auto nanoseconds = [](timespec time) {
    return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000U +
                                static_cast<uint64_t>(time.tv_nsec));
  };
  return Status{status.st_size, nanoseconds(status.st_mtim), status.st_ino,
                S_ISREG(status.st_mode)};
}

bool is_file(const fs::path& path) { return status_of(path).value_or(Status{}).is_file; }

/// Journals store it, so it must never change. Each step is one to one, so no change of a single
/// word goes unseen.
std::string checksum_of(const fs::path& path) {
  constexpr size_t kWords = size_t{1} << 14;
  std::ifstream file(path, std::ios::binary);
  std::vector<uint64_t> words(kWords);
  uint64_t sum = 0;
  while (file.read(reinterpret_cast<char*>(words.data()), kWords * sizeof(uint64_t)).gcount() > 0) {
    // A short last read leaves words of the one before, which count again.
    for (const uint64_t word : words) sum = std::rotl((sum ^ word) * 0x9e3779b97f4a7c15U, 29);
  }
  return std::to_string(sum);
}

/// Whether a file has the contents that it had when it got a stamp. A copy or a `touch` changes
/// the time alone.
bool fits_stamp(const fs::path& path, const std::string& stamp) {
  const std::optional<Status> status = status_of(path);
  if (!status) return stamp.empty();
  const std::string size = std::to_string(status->size) + " ";
  return stamp.starts_with(size + std::to_string(status->written) + " ") ||
         (stamp.starts_with(size) && status->is_file && stamp.ends_with(" " + checksum_of(path)));
}

/// The file that a path names in the end, though it may not exist yet.
fs::path target_of(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int count = 0; count < kMostLinks && fs::is_symlink(path, ignored); ++count)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  return path;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

fs::path or_here(const fs::path& folder) { return folder.empty() ? "." : folder; }

/// What the first bytes of a file show it to be.
enum class Format : uint8_t {
  /// A pickle or a JSON program, as umiak 0.1 wrote them.
  Unmarked,
  /// The same from a later release, which repeats the protocol, or begins with its note.
  Marked,
  /// Paddle's binary tensors or program, or the empty file that stood for a removed one.
  Binary,
  Other,
};

Format format_of(const fs::path& path) {
  if (!is_file(path)) return Format::Other;
  std::string head(16, '\0');
  head.resize(static_cast<size_t>(
      std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head)).gcount()));
  if (head.size() > 2 && head[0] == '\x80')
    return head[2] == '\x80' ? Format::Marked : Format::Unmarked;
  if (head.starts_with(R"({"umiak":)")) return Format::Marked;
  if (head.starts_with(R"({"base_code")")) return Format::Unmarked;
  const bool is_binary = head.empty() || head[0] == '\n' || head.starts_with(std::string(4, '\0'));
  return is_binary ? Format::Binary : Format::Other;
}

fs::path staged_for(const fs::path& file) { return target_of(file) += ".staged"; }

/// Whether somebody has written a file since umiak 0.1 staged its next contents.
bool is_superseded(const fs::path& file) {
  // A copy gives the two new times, in either order. A killed program takes longer to save again.
  constexpr int64_t kCopyNanoseconds = 2'000'000'000;
  const std::optional<Status> present = status_of(file);
  const std::optional<Status> staged = status_of(staged_for(file));
  return present && staged &&
         (present->written > staged->written + kCopyNanoseconds ||
          format_of(file) == Format::Marked);
}

std::string version_of(const fs::path& contents) {
  const std::optional<Status> status = status_of(contents);
  if (!status || !status->is_file) return "";
  return contents.native() + " " + std::to_string(status->inode) + " " +
         std::to_string(status->size) + " " + std::to_string(status->written);
}

}  // namespace

std::string stamp_of(const fs::path& path) {
  const std::optional<Status> status = status_of(path);
  if (!status) return "";
  return std::to_string(status->size) + " " + std::to_string(status->written) + " " +
         (status->is_file ? checksum_of(path) : "");
}

std::optional<FileChange> left_staged(const fs::path& folder, const fs::path& name) {
  const fs::path file = folder / name;
  const fs::path staged = staged_for(file);
  const Format format = format_of(staged);
  if (format == Format::Other || format == Format::Marked || is_superseded(file))
    return std::nullopt;
  if (format == Format::Binary && is_file(folder / ".umiak-commit.staged"))
    return FileChange{name, staged, true};
  // Otherwise the last file of a save committed it, as it was staged.
  const fs::path suffix = name.extension();
  const bool is_state = suffix == ".pdparams" || suffix == ".pdopt";
  if (!is_state && suffix != ".json" && suffix != ".pdiparams" && suffix != ".pdmodel")
    return std::nullopt;
  if ((format == Format::Unmarked) != (is_state || suffix == ".json")) return std::nullopt;
  const fs::path last = fs::path(file).replace_extension(is_state ? ".pdparams" : ".json");
  // A binary file that nothing commits cannot be told from a user's own.
  if (is_state && !is_file(staged_for(last))) return FileChange{name, staged, false};
  if (format_of(staged_for(last)) != Format::Unmarked || is_superseded(last)) return std::nullopt;
  return FileChange{name, staged, true};
}

std::vector<FileChange> journal_of(const fs::path& folder, const std::string& claim) {
  const fs::path path = folder / kClaims / claim / kJournal;
  if (!is_file(path)) return {};
  std::ifstream journal(path, std::ios::binary);
  const Check check{path.native()};
  check.value(journal.is_open() || errno == ENOENT || errno == ESTALE, "cannot be read");
  const auto read = [&](std::string& field) { return !std::getline(journal, field, '\0').fail(); };
  std::vector<FileChange> changes;
  for (std::string name, draft, stamp; read(name) && read(draft) && read(stamp);) {
    FileChange change{name};
    const bool is_own = draft.empty()
                            ? change.name == change.name.filename()
                            : draft.starts_with(".umiak-") && draft.find('/') == draft.npos;
    check.value(is_own && change.name.is_relative() && std::ranges::count(change.name, "..") == 0,
                "it is damaged: it names a file outside the folder");
    if (!draft.empty()) change.draft = target_of(folder / name).replace_filename(draft);
    change.is_due = (draft.empty() ? is_file(folder / name) : is_file(change.draft)) &&
                    fits_stamp(folder / name, stamp);
    changes.push_back(std::move(change));
  }
  return changes;
}

SavedFiles::SavedFiles(int attempt) : locks_(attempt > 0) {
  // The saver that is in the way needs time.
  if (attempt > 1) std::this_thread::sleep_for(std::chrono::milliseconds(std::min(attempt, 10)));
}

void SavedFiles::release() {
  for (const int descriptor : std::exchange(descriptors_, {})) {
    // Closing is not enough if the process has forked meanwhile.
    flock(descriptor, LOCK_UN);
    close(descriptor);
  }
}

const SavedFiles::Changes& SavedFiles::due_in(const fs::path& folder) {
  if (const auto known = due_.find(folder); known != due_.end()) return known->second;
  if (locks_) {
    if (const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        descriptor >= 0) {
      descriptors_.push_back(descriptor);
      flock(descriptor, LOCK_SH | LOCK_NB);
    }
  }
  Changes due;
  for (const fs::path& claim : entries_of(folder / kClaims)) {
    for (const FileChange& change : journal_of(folder, claim)) {
      if (change.is_due) due[change.name.lexically_normal()] = change.draft;
    }
  }
  return due_[folder] = std::move(due);
}

fs::path SavedFiles::contents_of(const fs::path& folder, const fs::path& name) {
  // The save may have been made by this name, or by the one that it links to.
  for (const fs::path& file : {name, target_of(folder / name)}) {
    const bool is_given = file == name;
    const Changes& due = due_in(is_given ? folder : or_here(file.parent_path()));
    const auto change = due.find(is_given ? name.lexically_normal() : file.filename());
    if (change != due.end()) return change->second;
  }
  const std::optional<FileChange> staged = left_staged(folder, name);
  return staged && staged->is_due ? staged->draft : folder / name;
}

std::optional<fs::path> SavedFiles::locate(const fs::path& folder, const fs::path& name) {
  const fs::path contents = contents_of(or_here(folder), name);
  const auto entry = versions_.emplace(std::pair(or_here(folder), name), version_of(contents));
  return entry->second.empty() ? std::nullopt : std::optional(contents);
}

std::vector<fs::path> SavedFiles::names(const fs::path& folder) {
  std::set<fs::path> names;
  for (const auto& [name, draft] : due_in(or_here(folder))) names.insert(name);
  for (const fs::path& name : entries_of(or_here(folder))) {
    names.insert(name);
    if (name.extension() != ".staged") continue;
    const std::optional<FileChange> staged = left_staged(folder, name.stem());
    if (staged && staged->is_due) names.insert(name.stem());
  }
  return {names.begin(), names.end()};
}

bool SavedFiles::are_current(const Versions& versions) {
  SavedFiles now;
  return std::ranges::all_of(versions, [&](const auto& entry) {
    return version_of(now.contents_of(entry.first.first, entry.first.second)) == entry.second;
  });
}

}  // namespace umiak

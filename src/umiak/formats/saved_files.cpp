#include "umiak/formats/saved_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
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
  int64_t renamed;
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
  return Status{status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim),
                status.st_ino, S_ISREG(status.st_mode)};
}

bool is_file(const fs::path& path) { return status_of(path).value_or(Status{}).is_file; }

/// As a journal notes a file that it replaces.
std::string stamp_of(const fs::path& path) {
  const std::optional<Status> status = status_of(path);
  return status ? std::to_string(status->size) + " " + std::to_string(status->written) : "";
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

/// umiak 0.1 wrote each file as NAME.staged and then moved them in turn. A save that was killed
/// among those moves is whole only with what it left staged. No other file of that name counts.
std::optional<fs::path> left_staged(const fs::path& folder, const fs::path& name) {
  const fs::path file = folder / name;
  const fs::path staged = target_of(file) += ".staged";
  const std::optional<Status> next = status_of(staged);
  if (!next) return std::nullopt;
  const std::optional<Status> old = status_of(file);
  if (old && old->written > next->written) return std::nullopt;
  if (is_file(folder / ".umiak-commit.staged")) return staged;
  if (!old || (name.extension() != ".pdparams" && name.extension() != ".json")) return std::nullopt;
  // Its partner was written before it, and moved after it was written.
  const std::optional<Status> partner = status_of(
      fs::path(file).replace_extension(name.extension() == ".json" ? ".pdiparams" : ".pdopt"));
  const bool is_half_moved = partner && old->written < partner->written &&
                             partner->written <= next->written && next->written < partner->renamed;
  return is_half_moved ? std::optional(staged) : std::nullopt;
}

std::string version_of(const fs::path& contents) {
  const std::optional<Status> status = status_of(contents);
  if (!status || !status->is_file) return "";
  return contents.native() + " " + std::to_string(status->inode) + " " +
         std::to_string(status->size) + " " + std::to_string(status->written);
}

}  // namespace

std::vector<FileChange> journal_of(const fs::path& folder, const std::string& claim) {
  const fs::path path = folder / kClaims / claim / kJournal;
  const std::optional<Status> place = status_of(path.parent_path());
  if (!place || !is_file(path)) return {};
  std::ifstream journal(path, std::ios::binary);
  const Check check{path.native()};
  check.value(journal.is_open() || errno == ENOENT || errno == ESTALE, "cannot be read");
  const auto read = [&](std::string& field) { return !std::getline(journal, field, '\0').fail(); };
  std::string inode;
  read(inode);
  // A copy of the folder has other stamps.
  const bool is_copy = inode != std::to_string(place->inode);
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
                    (is_copy || stamp == stamp_of(folder / name));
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
  return left_staged(folder, name).value_or(folder / name);
}

std::optional<fs::path> SavedFiles::locate(const fs::path& folder, const fs::path& name) {
  const fs::path contents = contents_of(or_here(folder), name);
  const auto entry = versions_.emplace(std::pair(or_here(folder), name), version_of(contents));
  return entry->second.empty() ? std::nullopt : std::optional(contents);
}

std::vector<fs::path> SavedFiles::names(const fs::path& folder) {
  std::set<fs::path> names;
  for (const auto& [name, draft] : due_in(or_here(folder))) names.insert(name);
  for (const fs::path& name : entries_of(or_here(folder))) names.insert(name);
  return {names.begin(), names.end()};
}

bool SavedFiles::are_unchanged() const {
  SavedFiles now;
  return std::ranges::all_of(versions_, [&](const auto& entry) {
    return version_of(now.contents_of(entry.first.first, entry.first.second)) == entry.second;
  });
}

}  // namespace umiak

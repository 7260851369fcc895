#include <algorithm>
#include <array>
#include <tuple>

#include <bit>
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/win32.hpp"

namespace wheelrepair {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::size_t kLargestTransfer = std::size_t{1} << 30;

[[noreturn]] void fail_to(std::string_view action, const Path& path, DWORD code = GetLastError()) {
  const bool locked = code == ERROR_SHARING_VIOLATION || code == ERROR_LOCK_VIOLATION ||
                      code == ERROR_USER_MAPPED_FILE;
  std::string reason = locked ? "it is locked: in use by another program" : error_text(code);
  if (code == ERROR_ACCESS_DENIED) reason += " (it is read-only, or locked by another program)";
  const std::string message = fmt::format("cannot {} {}: {}", action, to_text(path), reason);
  if (locked) throw FileInUse(message, "close the program that has it open, and run again");
  throw Error(message);
}

HANDLE to_handle(std::intptr_t value) {
  return reinterpret_cast<HANDLE>(value);  // NOLINT(performance-no-int-to-ptr)
}

OVERLAPPED at(std::uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

FileInfo to_info(const BY_HANDLE_FILE_INFORMATION& data) {
  const auto wide = [](DWORD high, DWORD low) { return (std::uint64_t{high} << 32) | low; };
  const FILETIME time = data.ftLastWriteTime;
  return {(data.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0,
          wide(data.nFileSizeHigh, data.nFileSizeLow),
          static_cast<std::int64_t>(wide(time.dwHighDateTime, time.dwLowDateTime))};
}

/// Through a handle, so that links are followed. Null if nothing is there.
Handle open_for_query(const Path& path) {
  const auto open = [&](DWORD flags) {
    return CreateFileW(long_path(path).c_str(), FILE_READ_ATTRIBUTES, kShareAll, nullptr,
                       OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags, nullptr);
  };
  HANDLE opened = open(0);
  // The Store's python.exe is an alias, which can be started but not followed.
  if (opened == INVALID_HANDLE_VALUE && GetLastError() == ERROR_CANT_ACCESS_FILE)
    opened = open(FILE_FLAG_OPEN_REPARSE_POINT);
  return Handle(opened == INVALID_HANDLE_VALUE ? nullptr : opened);
}

std::optional<BY_HANDLE_FILE_INFORMATION> query(const Path& path) {
  const Handle handle = open_for_query(path);
  BY_HANDLE_FILE_INFORMATION data{};
  if (!handle || GetFileInformationByHandle(handle.get(), &data) == 0) return std::nullopt;
  return data;
}

std::optional<FileIdentity> identify(const Path& path) {
  const Handle handle = open_for_query(path);
  if (!handle) return std::nullopt;
  FileIdentity identity{
      .real_path = lower(to_text(path_of_handle(handle.get()).value_or(absolute_path(path))))};
  // ReFS needs all 128 bits, and other file systems know only the older call.
  if (FILE_ID_INFO id{};
      GetFileInformationByHandleEx(handle.get(), FileIdInfo, &id, sizeof id) != 0) {
    identity.volume = id.VolumeSerialNumber;
    identity.number = std::bit_cast<decltype(identity.number)>(id.FileId);
  } else if (BY_HANDLE_FILE_INFORMATION data{};
             GetFileInformationByHandle(handle.get(), &data) != 0) {
    identity.volume = data.dwVolumeSerialNumber;
    identity.number[0] = (std::uint64_t{data.nFileIndexHigh} << 32) | data.nFileIndexLow;
  }
  return identity;
}

}  // namespace

std::wstring long_path(const Path& path) {
  std::wstring full = absolute_path(path).native();
  if (full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::optional<Path> path_of_handle(HANDLE file) {
  std::wstring path(32768, L'\0');
  path.resize(GetFinalPathNameByHandleW(file, path.data(), static_cast<DWORD>(path.size()), 0));
  if (path.empty()) return std::nullopt;
  if (path.starts_with(LR"(\\?\UNC\)")) return L"\\" + path.substr(7);
  return path.starts_with(LR"(\\?\)") ? path.substr(4) : path;
}

File::File(Path path, Mode mode) : path_(std::move(path)) {
  const bool reading = mode == Mode::read;
  const DWORD creation = mode == Mode::lock ? OPEN_ALWAYS : CREATE_NEW;
  // Not sharing write access is the lock.
  HANDLE opened = CreateFileW(
      long_path(path_).c_str(), reading ? GENERIC_READ : GENERIC_READ | GENERIC_WRITE,
      reading ? kShareAll : FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
      reading ? OPEN_EXISTING : creation,
      mode == Mode::scratch ? FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE : 0, nullptr);
  if (opened == INVALID_HANDLE_VALUE) fail_to(reading ? "open" : "create", path_);
  handle_ = reinterpret_cast<std::intptr_t>(opened);
}

File::~File() {
  CloseHandle(to_handle(handle_));
}

FileInfo File::info() const {
  BY_HANDLE_FILE_INFORMATION data{};
  if (GetFileInformationByHandle(to_handle(handle_), &data) == 0) fail_to("read", path_);
  return to_info(data);
}

void File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  while (!buffer.empty()) {
    OVERLAPPED position = at(offset);
    DWORD count = 0;
    const auto size = static_cast<DWORD>(std::min(buffer.size(), kLargestTransfer));
    if (ReadFile(to_handle(handle_), buffer.data(), size, &count, &position) == 0 &&
        GetLastError() != ERROR_HANDLE_EOF) {
      fail_to("read", path_);
    }
    if (count == 0) fail("{} changed while it was being read", to_text(path_));
    buffer = buffer.subspan(count);
    offset += count;
  }
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    OVERLAPPED position = at(offset);
    DWORD count = 0;
    const std::string_view part = bytes.substr(0, kLargestTransfer);
    if (WriteFile(to_handle(handle_), part.data(), static_cast<DWORD>(part.size()), &count,
                  &position) == 0) {
      fail_to("write", path_);
    }
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::sync() const {
  if (FlushFileBuffers(to_handle(handle_)) == 0) fail_to("write", path_);
}

std::optional<FileInfo> file_info(const Path& path) {
  const auto data = query(path);
  return data ? std::optional(to_info(*data)) : std::nullopt;
}

std::vector<FolderEntry> read_folder(const Path& folder) {
  std::wstring pattern = long_path(folder);
  pattern += pattern.ends_with(L'\\') ? L"*" : L"\\*";
  WIN32_FIND_DATAW data{};
  HANDLE search = FindFirstFileW(pattern.c_str(), &data);
  if (search == INVALID_HANDLE_VALUE) {
    if (GetLastError() == ERROR_FILE_NOT_FOUND) return {};  // An empty drive has not even a ".".
    fail_to("read", folder);
  }
  const std::unique_ptr<void, decltype(&FindClose)> closer(search, FindClose);
  std::vector<FolderEntry> entries;
  for (bool more = true; more; more = FindNextFileW(search, &data) != 0) {
    std::string name = from_wide(data.cFileName);
    if (name == "." || name == "..") continue;
    // Other reparse points, such as OneDrive's, are ordinary files and folders.
    const bool is_link = (data.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
                         IsReparseTagNameSurrogate(data.dwReserved0) != 0;
    entries.push_back(
        {std::move(name), (data.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0, is_link});
  }
  return entries;
}

bool is_same_file(const Path& a, const Path& b) {
  const auto x = identify(a);
  const auto y = identify(b);
  return x && y && x->is_same_as(*y);
}

Path absolute_path(const Path& path) {
  const std::wstring name = path.empty() ? L"." : path.native();
  std::wstring full(GetFullPathNameW(name.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(
      GetFullPathNameW(name.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  return full;
}

std::optional<Path> real_path(const Path& path) {
  const Handle handle = open_for_query(path);
  if (!handle) return std::nullopt;
  // Some RAM disks and shared folders cannot name their files.
  return path_of_handle(handle.get()).value_or(absolute_path(path));
}

void make_folders(const Path& folder) {
  if (is_folder(folder)) return;
  const Path full = absolute_path(folder);
  if (full.has_relative_path() && !file_info(full.parent_path())) make_folders(full.parent_path());
  if (CreateDirectoryW(long_path(full).c_str(), nullptr) != 0) return;
  const DWORD code = GetLastError();
  if (!is_folder(folder)) fail_to("create the folder", folder, code);
}

void move_file(const Path& from, const Path& to) {
  // A virus scanner reads a new file through, which for a large wheel takes many seconds.
  constexpr int kAttempts = 150;
  constexpr DWORD kFlags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
  for (int attempt = 1; MoveFileExW(long_path(from).c_str(), long_path(to).c_str(), kFlags) == 0;
       ++attempt) {
    const DWORD code = GetLastError();
    constexpr DWORD kLasting = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY;
    const auto old = query(to);
    const bool held = (code == ERROR_SHARING_VIOLATION || code == ERROR_ACCESS_DENIED) &&
                      (!old || (old->dwFileAttributes & kLasting) == 0);
    if (!held || attempt == kAttempts) fail_to("replace", to, code);
    Sleep(100);
  }
}

void require_replaceable(const Path& file) {
  const auto data = query(file);
  if (!data) return;
  if ((data->dwFileAttributes & FILE_ATTRIBUTE_READONLY) != 0) {
    throw Error(fmt::format("cannot replace {}: it is read-only", to_text(file)),
                "make it writable with `attrib -r`, and run again");
  }
  // A loaded DLL can be opened for deleting, but not for writing.
  HANDLE opened = CreateFileW(long_path(file).c_str(), GENERIC_WRITE | DELETE, kShareAll, nullptr,
                              OPEN_EXISTING, 0, nullptr);
  if (opened == INVALID_HANDLE_VALUE) fail_to("replace", file);
  CloseHandle(opened);
}

void sync_folder(const Path& /*folder*/) {
  // move_file writes through.
}

bool try_link(const Path& from, const Path& to) {
  // A lock holds for all of a file's names, so the second could not be removed again.
  auto* const opened =
      CreateFileW(long_path(from).c_str(), DELETE, kShareAll, nullptr, OPEN_EXISTING, 0, nullptr);
  if (opened == INVALID_HANDLE_VALUE) return false;
  CloseHandle(opened);
  return CreateHardLinkW(long_path(to).c_str(), long_path(from).c_str(), nullptr) != 0;
}

bool try_remove(const Path& path) {
  const std::wstring name = long_path(path);
  return DeleteFileW(name.c_str()) != 0 || RemoveDirectoryW(name.c_str()) != 0;
}

void copy_permissions(const Path& /*from*/, const Path& /*to*/) {
  // A new file inherits its folder's access list.
}

}  // namespace wheelrepair

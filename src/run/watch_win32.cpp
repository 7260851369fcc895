#include "run/debuggee_win32.hpp"
// After windows.h.
#include <psapi.h>

#include <bit>

#include <array>
#include "base/error.hpp"
#include "base/parallel.hpp"

namespace wheelrepair {
namespace {

using Clock = std::chrono::steady_clock;

constexpr DWORD kPipeSize = 1 << 20;
constexpr DWORD kPollMilliseconds = 20;
constexpr DWORD kWow64Breakpoint = 0x4000001f;

struct Pipe {
  Handle reader;
  Handle writer;

  Pipe() {
    HANDLE read_end = nullptr;
    HANDLE write_end = nullptr;
    if (CreatePipe(&read_end, &write_end, nullptr, kPipeSize) == 0)
      fail("cannot create a pipe: {}", error_text(GetLastError()));
    reader.reset(read_end);
    writer.reset(write_end);
  }
};

HANDLE inheritable(const Handle& handle) {
  SetHandleInformation(handle.get(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  return handle.get();
}

/// The processor's own exceptions, and a failed delay load; not those of C++ and other languages.
/// The loader raises and catches some of its own, and LoadLibrary then returns their error.
bool is_fault(DWORD code) {
  constexpr std::array<DWORD, 5> kOfLoader = {0xc000007b, 0xc0000135, 0xc0000138, 0xc0000139,
                                              0xc0000142};
  return (code >> 16 == 0xc000 || code >> 16 == 0xc06d) && !has(kOfLoader, code);
}

class Debugger {
 public:
  Debugger() = default;
  Debugger(const Debugger&) = delete;
  Debugger& operator=(const Debugger&) = delete;
  ~Debugger() { end_all(); }

  Watched run(const Launch& launch) {
    start(launch);
    const Clock::time_point deadline = Clock::now() + launch.time_limit;
    while (!result_.exit_code && Clock::now() < deadline) {
      throw_if_interrupted();
      take_event();
      read_output();
    }
    for (auto& [id, debuggee] : debuggees_) {
      if (!result_.exit_code && SuspendThread(debuggee.main_thread) != static_cast<DWORD>(-1))
        append(result_.stuck_in, stack_of(debuggee, debuggee.main_thread));
      if (debuggee.crash) result_.crashes.push_back(*debuggee.crash);
    }
    read_output();
    return result_;
  }

 private:
  void start(const Launch& launch) {
    // The job ends every descendant, even if this process is killed.
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);

    const Pipe input;
    STARTUPINFOW startup{};
    startup.cb = sizeof startup;
    startup.dwFlags = STARTF_USESTDHANDLES;
    startup.hStdInput = inheritable(input.reader);
    startup.hStdOutput = startup.hStdError = inheritable(output_.writer);
    const Path program = absolute_path(launch.program);
    std::wstring command = command_line(program, launch.arguments);
    Environment environment = launch.environment;
    environment.emplace("_NO_DEBUG_HEAP", "1");
    PROCESS_INFORMATION child{};
    if (CreateProcessW(
            program.c_str(), command.data(), nullptr, nullptr, TRUE,
            DEBUG_PROCESS | CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT,
            environment_block(environment).data(),
            launch.folder.empty() ? nullptr : launch.folder.c_str(), &startup, &child) == 0) {
      const std::string reason = error_text(GetLastError());
      fail("cannot start {}: {}", to_text(program), replace_all(reason, "%1", "it"));
    }
    first_.reset(child.hProcess);
    first_id_ = child.dwProcessId;
    AssignProcessToJobObject(job_.get(), child.hProcess);
    ResumeThread(Handle(child.hThread).get());
  }

  /// A process keeps its DLLs locked until its last event is answered.
  void end_all() noexcept {
    if (!first_) return;
    TerminateJobObject(job_.get(), 1);
    TerminateProcess(first_.get(), 1);
    for (const auto& [id, debuggee] : debuggees_) TerminateProcess(debuggee.process, 1);
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(10);
    while ((!debuggees_.empty() || WaitForSingleObject(first_.get(), 0) == WAIT_TIMEOUT) &&
           Clock::now() < deadline) {
      DEBUG_EVENT event{};
      if (WaitForDebugEvent(&event, 1) == 0) continue;
      if (event.dwDebugEventCode == EXIT_PROCESS_DEBUG_EVENT) debuggees_.erase(event.dwProcessId);
      if (event.dwDebugEventCode == LOAD_DLL_DEBUG_EVENT) CloseHandle(event.u.LoadDll.hFile);
      if (event.dwDebugEventCode == CREATE_PROCESS_DEBUG_EVENT) {
        CloseHandle(event.u.CreateProcessInfo.hFile);
        TerminateProcess(event.u.CreateProcessInfo.hProcess, 1);
        debuggees_[event.dwProcessId];
      }
      ContinueDebugEvent(event.dwProcessId, event.dwThreadId, DBG_CONTINUE);
    }
  }

  void read_output() {
    DWORD size = 0;
    HANDLE pipe = output_.reader.get();
    if (PeekNamedPipe(pipe, nullptr, 0, nullptr, &size, nullptr) == 0 || size == 0) return;
    std::string text(size, '\0');
    if (ReadFile(pipe, text.data(), size, &size, nullptr) == 0) return;
    std::string& output = result_.output.append(text, 0, size);
    if (output.size() > std::size_t{2} * kPipeSize) output.erase(0, output.size() - kPipeSize);
  }

  void take_event() {
    DEBUG_EVENT event{};
    if (WaitForDebugEvent(&event, kPollMilliseconds) == 0) return;
    if (event.dwDebugEventCode == CREATE_PROCESS_DEBUG_EVENT) add_process(event);
    const auto found = debuggees_.find(event.dwProcessId);
    const bool is_handled = found == debuggees_.end() || record(found->second, event);
    ContinueDebugEvent(event.dwProcessId, event.dwThreadId,
                       is_handled ? DBG_CONTINUE : DBG_EXCEPTION_NOT_HANDLED);
  }

  void add_process(const DEBUG_EVENT& event) {
    const CREATE_PROCESS_DEBUG_INFO& info = event.u.CreateProcessInfo;
    Debuggee& debuggee = debuggees_[event.dwProcessId] = {
        info.hProcess, info.hThread, result_.images.size(), {{event.dwThreadId, info.hThread}}};
    add_image(debuggee, Handle(info.hFile), info.lpBaseOfImage, {});
  }

  /// False for an exception that the process must deal with.
  bool record(Debuggee& debuggee, const DEBUG_EVENT& event) {
    switch (event.dwDebugEventCode) {
      case CREATE_THREAD_DEBUG_EVENT:
        debuggee.threads[event.dwThreadId] = event.u.CreateThread.hThread;
        break;
      case EXIT_THREAD_DEBUG_EVENT:
        if (debuggee.threads[event.dwThreadId] == debuggee.main_thread)
          debuggee.main_thread = nullptr;
        debuggee.threads.erase(event.dwThreadId);
        break;
      case LOAD_DLL_DEBUG_EVENT:
        add_image(debuggee, Handle(event.u.LoadDll.hFile), event.u.LoadDll.lpBaseOfDll,
                  callers_of_loader(debuggee, debuggee.threads[event.dwThreadId]));
        break;
      case UNLOAD_DLL_DEBUG_EVENT:
        if (const auto image = debuggee.images.extract(
                std::bit_cast<std::uintptr_t>(event.u.UnloadDll.lpBaseOfDll))) {
          result_.images[image.mapped().id].gone_at = result_.images.size();
        }
        break;
      case OUTPUT_DEBUG_STRING_EVENT:
        add_message(debuggee, event.u.DebugString);
        break;
      case EXCEPTION_DEBUG_EVENT:
        return record_exception(debuggee, debuggee.threads[event.dwThreadId], event.u.Exception);
      case EXIT_PROCESS_DEBUG_EVENT:
        if (event.dwProcessId == first_id_) result_.exit_code = event.u.ExitProcess.dwExitCode;
        if (debuggee.crash) result_.crashes.push_back(*debuggee.crash);
        debuggees_.erase(event.dwProcessId);
        break;
      default:
        break;
    }
    return true;
  }

  void add_image(Debuggee& debuggee, const Handle& file, void* base, std::vector<ImageId> callers) {
    std::optional<Path> path = file ? path_of_handle(file.get()) : std::nullopt;
    if (!path) {
      // Some drives cannot name their files; the mapping has the device's own name.
      std::wstring name(32768, L'\0');
      name.resize(
          GetMappedFileNameW(debuggee.process, base, name.data(), static_cast<DWORD>(name.size())));
      path = LR"(\\?\GLOBALROOT)" + name;
    }
    debuggee.add_image(std::bit_cast<std::uintptr_t>(base), result_.images.size());
    result_.images.push_back({*path, debuggee.program, std::move(callers)});
  }

  void add_message(const Debuggee& debuggee, const OUTPUT_DEBUG_STRING_INFO& info) {
    std::string text = debuggee.read(std::bit_cast<std::uintptr_t>(info.lpDebugStringData),
                                     info.nDebugStringLength);
    text.resize(std::min(text.size(), text.find('\0')));
    if (text.starts_with(kMessagePrefix))
      result_.messages.push_back({debuggee.program, text.substr(kMessagePrefix.size())});
  }

  /// Several, since a virus scanner's hooks may stand between the true one and the loader.
  [[nodiscard]] std::vector<ImageId> callers_of_loader(const Debuggee& debuggee,
                                                       HANDLE thread) const {
    constexpr std::size_t kMostCallers = 4;
    static const Strings loader = {"ntdll.dll", "kernelbase.dll", "kernel32.dll", "apphelp.dll"};
    std::vector<ImageId> callers;
    debuggee.walk_stack(thread, [&](ImageId image) {
      const std::string name = file_name(result_.images[image].path);
      if (!matches_any(loader, name)) add_once(callers, image);
      return callers.size() < kMostCallers && !matches("python*.dll", name);
    });
    return callers;
  }

  static std::vector<ImageId> stack_of(const Debuggee& debuggee, HANDLE thread,
                                       std::vector<ImageId> stack = {}) {
    debuggee.walk_stack(thread, [&](ImageId image) {
      add_once(stack, image);
      return true;
    });
    return stack;
  }

  static bool record_exception(Debuggee& debuggee, HANDLE thread,
                               const EXCEPTION_DEBUG_INFO& info) {
    const DWORD code = info.ExceptionRecord.ExceptionCode;
    const bool is_fatal = info.dwFirstChance == 0;
    // Windows raises these only because there is a debugger.
    const bool is_breakpoint = code == EXCEPTION_BREAKPOINT || code == kWow64Breakpoint;
    if (!is_fatal && (code == EXCEPTION_INVALID_HANDLE ||
                      (is_breakpoint && debuggee.greetings.insert(code).second))) {
      return true;
    }
    if (!is_fatal && !is_fault(code)) return false;
    std::vector<ImageId> stack;
    if (const auto image =
            debuggee.image_at(std::bit_cast<std::uintptr_t>(info.ExceptionRecord.ExceptionAddress)))
      stack.push_back(*image);
    debuggee.crash = {code, stack_of(debuggee, thread, stack), is_fatal};
    if (is_fatal) TerminateProcess(debuggee.process, code);  // Before any dialog opens.
    return false;
  }

  Handle job_{CreateJobObjectW(nullptr, nullptr)};
  Pipe output_;
  Handle first_;
  DWORD first_id_ = 0;
  std::map<DWORD, Debuggee> debuggees_;
  Watched result_;
};

}  // namespace

void require_windows(std::string_view /*what*/) {}

Path windows_folder() {
  std::wstring path(MAX_PATH, L'\0');
  path.resize(GetSystemWindowsDirectoryW(path.data(), MAX_PATH));
  return path;
}

Watched watch(const Launch& launch) {
  return Debugger().run(launch);
}

}  // namespace wheelrepair

#include "python/snippet.hpp"

#include <optional>

#include "base/error.hpp"
#include "python/freezer_hook.hpp"
#include "python/library.hpp"
#include "python/prologue.hpp"
#include "python/tokens.hpp"

namespace wheelrepair::python {
namespace {

constexpr std::string_view kStart = "# start delvewheel patch";
constexpr std::string_view kEnd = "# end delvewheel patch";

// Nuitka runs the function alone, with `os.add_dll_directory` replaced as text, and takes the last
// folder that it passes. All of it parses on Python 2.6. A process registers each folder once,
// since Windows' list of them is limited (error 206).
constexpr std::string_view kOpening = R"({start}
def {function}():
    import os
    site = os.path.abspath(os.path.join(os.path.dirname(__file__){up}))
    folders = {folders}
    known = vars(os).setdefault('_dll_folders', set()) if '__spec__' in globals() else set()
)";
constexpr std::string_view kRegister = R"(    for folder in folders:
        folder = os.path.normpath(os.path.join(site, folder))
        if os.name == 'nt' and folder not in known and os.path.isdir(folder):
            os.add_dll_directory(folder)
            known.add(folder)
)";
constexpr std::string_view kLegacy = R"(    import sys
    if sys.version_info[:2] < (3, 8):
        folders, flags = [], 8
    if sys.version_info[:2] < (3, 10):
        import ctypes
        conda = hasattr(getattr(ctypes, 'pythonapi', None), 'Anaconda_GetVersion')
        if flags == 8 or conda or 'conda-forge' in sys.version:
            preload, flags = {}, 8
)";
// Loading a second DLL of one name could start a second OpenMP runtime. A failure is left for the
// first real use to report: the DLL may be an optional one that needs a GPU driver.
constexpr std::string_view kPreload = R"(    if os.name == 'nt' and preload:
        import ctypes
        kernel32 = ctypes.WinDLL('kernel32')
        for path in preload:
            path = os.path.normpath(os.path.join(site, path))
            if not kernel32.GetModuleHandleW(ctypes.c_wchar_p(os.path.basename(path))):
                kernel32.LoadLibraryExW(ctypes.c_wchar_p(path), None, flags)
)";
constexpr std::string_view kImportProvider = R"(    if os.name == 'nt' and {}:
        try:
            __import__({})
        except ImportError:
            pass
)";
// It may be installed in another folder of sys.path, or below the environment's prefix. Windows
// itself is told of every folder first, so the order does not matter, even before Python 3.8.
constexpr std::string_view kBorrow = R"(    if os.name == 'nt':
        import ctypes, sys
        kernel32, wide = ctypes.WinDLL('kernel32'), ctypes.c_wchar_p
        roots = [site] + sys.path + [os.path.dirname(os.path.dirname(site)), sys.prefix]
        paths = []
        for project, name in borrowed:
            if not kernel32.GetModuleHandleW(wide(os.path.basename(name))):
                found = [os.path.abspath(os.path.join(root, {})) for root in roots{}]
                found = [path for path in found if os.path.isfile(path)]
                if not found and not getattr(sys, 'frozen', '__compiled__' in globals()):
                    raise ImportError('%s is missing; install %s' % (name, project))
                paths += found[:1]
        own = [os.path.normpath(os.path.join(site, folder)) for folder in folders if paths]
        for folder in [os.path.dirname(path) for path in paths] + own:
            if folder not in known and os.path.isdir(folder):
                if hasattr(os, 'add_dll_directory'):
                    os.add_dll_directory(folder)
                else:
                    kernel32.AddDllDirectory(wide(folder))
                known.add(folder)
        for path in paths:
            if not kernel32.GetModuleHandleW(wide(os.path.basename(path))):
                kernel32.LoadLibraryExW(wide(path), None, 0x1100)
)";
// Nuitka insists on a folder, and takes site-packages for none.
constexpr std::string_view kForNuitka = R"(    if not known and 'add_dll_directory' in globals():
        os.add_dll_directory(site)
)";
constexpr std::string_view kForPyInstaller =
    "    if not site:  # Never; PyInstaller sees this import, and runs that module's hook.\n";
constexpr std::string_view kHookImport = "        import ";
constexpr std::string_view kBorrowedList = "    borrowed = ";
constexpr std::string_view kFolderList = "    folders = ";
constexpr std::string_view kPreloadList = "    preload = ";
constexpr std::string_view kClosing = R"(

{function}()
del {function}
{end}
)";

constexpr std::string_view kShim = R"(def _load_extension():
    import importlib.util, os, sys
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), {})
    spec = importlib.util.spec_from_file_location(__name__, path)
    sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


_load_extension()
)";

struct Span {
  std::size_t start;
  std::size_t end;
};

/// From `at` to the end of its line, with the line break.
std::size_t line_end(std::string_view source, std::size_t at) {
  const std::size_t end = source.find_first_of("\r\n", at);
  if (end == std::string_view::npos) return source.size();
  return end + (source.substr(end).starts_with("\r\n") ? 2 : 1);
}

bool starts_line(std::string_view source, std::size_t at) {
  return without_bom(source.substr(0, at)).empty() || source[at - 1] == '\n' ||
         source[at - 1] == '\r';
}

/// Where a file has no docstring, delvewheel puts an empty one in front of its marker.
bool may_start_snippet(std::string_view source, std::size_t at) {
  constexpr std::string_view kEmptyDocstring = R"("""""")";
  const std::size_t end = at == 0 ? 0 : source.find_last_not_of(' ', at - 1) + 1;
  return starts_line(source, at) || (source.substr(0, end).ends_with(kEmptyDocstring) &&
                                     starts_line(source, end - kEmptyDocstring.size()));
}

std::vector<Span> find_snippets(std::string_view source) {
  std::vector<Span> spans;
  for (auto at = source.find(kStart); at != std::string_view::npos; at = source.find(kStart, at)) {
    if (!may_start_snippet(source, at)) {
      ++at;
      continue;
    }
    const std::size_t end = source.find(kEnd, at);
    if (end == std::string_view::npos) break;
    spans.push_back({at, line_end(source, end)});
    at = spans.back().end;
  }
  return spans;
}

std::vector<Span> find_placeholders(std::string_view source) {
  std::vector<Span> spans;
  if (!contains(source, "delvewheel")) return spans;
  for (std::size_t at = source.size() - without_bom(source).size(); at < source.size();) {
    const std::size_t end = line_end(source, at);
    constexpr std::size_t kLongest = 200;
    if (source[at] == '#' && end - at < kLongest &&
        join(split(source.substr(at, end - at), " \t\r\n"), "") == "#delvewheel:patch") {
      spans.push_back({at, end});
    }
    at = end;
  }
  return spans;
}

std::size_t hex_digits_after(char escape) {
  const std::size_t width = std::string_view("xuU").find(escape);
  return width == std::string_view::npos ? 0 : std::size_t{2} << width;
}

/// The values of a line's strings, as `literal` and Python's `repr` write them.
Strings literals_in(std::string_view line) {
  Strings values;
  for (std::size_t at = 0; (at = line.find_first_of("'\"", at)) != std::string_view::npos; ++at) {
    std::string& value = values.emplace_back();
    for (const char quote = line[at++]; at < line.size() && line[at] != quote; ++at) {
      const bool escaped = line[at] == '\\' && at + 1 < line.size();
      const char c = line[escaped ? ++at : at];
      const std::size_t digits = escaped ? hex_digits_after(c) : 0;
      const std::string hex(line.substr(at + 1, digits));
      if (hex.empty()) value += c;
      if (!hex.empty())
        append_utf8(value, static_cast<std::uint32_t>(std::strtoul(hex.c_str(), nullptr, 16)));
      at += hex.size();
    }
  }
  return values;
}

void read_snippet(std::string_view code, Loader& loader) {
  const bool is_ours = contains(code, kFolderList);
  const auto take = [](Strings& into, Strings values) {
    std::ranges::move(values, std::back_inserter(into));
  };
  while (!code.empty()) {
    const std::string_view line = take_line(code);
    if (line.starts_with(kFolderList)) take(loader.folders, literals_in(line));
    if (line.starts_with(kPreloadList)) take(loader.preload, literals_in(line));
    if (contains(line, " preload, flags = ")) take(loader.legacy_preload, literals_in(line));
    if (line.starts_with(kHookImport) && contains(line, "_wheelrepair_"))
      loader.freezer_module = line.substr(kHookImport.size());
    loader.supports_legacy |= contains(line, "version_info");
    const Strings pairs = line.starts_with(kBorrowedList) ? literals_in(line) : Strings();
    for (std::size_t i = 1; i < pairs.size(); i += 2)
      loader.borrowed.push_back({pairs[i - 1], pairs[i]});
    if (contains(line, " __import__(")) take(loader.providers, literals_in(line));
    if (is_ours || (!contains(line, "__file__") && !contains(line, "add_dll_directory("))) continue;
    // delvewheel climbs to site-packages with os.pardir, and then names the folder, if any.
    Strings parts = literals_in(line);
    if (parts.empty() && !contains(line, "__file__")) continue;
    std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
    loader.folders.push_back(join(parts, "/"));
  }
}

bool is_only_hook(std::string_view source) {
  return is_freezer_hook(source) && !contains(source, kStart);
}

std::string_view line_break_of(std::string_view source) {
  const std::size_t first = source.find_first_of("\r\n");
  if (first == std::string_view::npos) return "\r\n";
  return source.substr(first, line_end(source, first) - first);
}

}  // namespace

std::string literal(std::string_view text) {
  std::string body;
  bool needs_prefix = false;  // For Python 2.
  while (!text.empty()) {
    const auto c = static_cast<std::uint32_t>(take_code_point(text).value_or(U'\ufffd'));
    needs_prefix |= c >= 0x80;
    if (c >= 0x80) {
      body += fmt::format("\\U{:08x}", c);
    } else if (c < ' ' || c == 0x7f || c == '\'' || c == '\\' || c == '#') {
      body += fmt::format("\\x{:02x}", c);
    } else {
      body += static_cast<char>(c);
    }
  }
  return fmt::format("{}'{}'", needs_prefix ? "u" : "", body);
}

std::string list_literal(Strings items) {
  for (std::string& item : items) item = literal(item);
  return fmt::format("[{}]", join(items, ", "));
}

SourceFacts inspect_source(std::string_view source) {
  if (is_only_hook(source)) return {};
  SourceFacts facts{.has_placeholder = !find_placeholders(source).empty()};
  for (const Span& span : find_snippets(source)) {
    read_snippet(source.substr(span.start, span.end - span.start),
                 facts.loader ? *facts.loader : facts.loader.emplace());
  }
  const std::string stripped = facts.loader ? without_snippets(source) : "";
  const std::string_view own = facts.loader ? stripped : source;
  facts.loads_dlls_itself = handles_dlls(own);
  facts.names_a_dll = contains(own, ".dll") || contains(own, ".DLL") ||
                      uses_word(own, {"cdll", "windll", "find_library", "GetModuleHandleW"});
  facts.meets_other_processes =
      (facts.loads_dlls_itself || facts.names_a_dll) &&
      uses_word(own, {"__main__", "subprocess", "startfile", "winreg", "CreateRemoteThread"});
  facts.declares_namespace = uses_word(own, {"extend_path", "declare_namespace"});
  return facts;
}

std::string without_snippets(std::string_view source) {
  if (is_only_hook(source)) return "";
  std::string text;
  std::size_t at = 0;
  for (const Span& span : find_snippets(source)) {
    text += source.substr(at, span.start - at);
    std::ranges::copy_if(source.substr(span.start, span.end - span.start), std::back_inserter(text),
                         [](char c) { return c == '\r' || c == '\n'; });
    at = span.end;
  }
  return text.append(source.substr(at));
}

std::string make_snippet(const Loader& loader, std::size_t depth) {
  const std::string function = "_delvewheel_patch_" + replace_all(kProtocolVersion, ".", "_");
  std::string up;
  for (std::size_t i = 0; i < depth; ++i) up += ", os.pardir";
  std::string code =
      fmt::format(kOpening, fmt::arg("start", kStart), fmt::arg("function", function),
                  fmt::arg("up", up), fmt::arg("folders", list_literal(loader.folders)));
  const auto import_providers_if = [&](std::string_view condition) {
    for (const std::string& provider : loader.providers)
      code += fmt::format(kImportProvider, condition, literal(provider));
  };
  Strings pairs;
  for (const auto& [project, path] : loader.borrowed)
    pairs.push_back(fmt::format("({}, {})", literal(project), literal(path)));
  if (!pairs.empty()) {
    code += fmt::format("{}[{}]\n", kBorrowedList, join(pairs, ", "));
    import_providers_if("borrowed");
    const bool has_choice = has(join(pairs, ""), '|');
    code += fmt::format(kBorrow, has_choice ? "place" : "name",
                        has_choice ? " for place in name.split('|')" : "");
  }
  const bool preloads = !loader.preload.empty() || loader.supports_legacy;
  if (preloads) {
    code += fmt::format("{}{}\n    flags = 0x1100\n", kPreloadList, list_literal(loader.preload));
  }
  if (loader.supports_legacy) code += fmt::format(kLegacy, list_literal(loader.legacy_preload));
  if (preloads && pairs.empty()) import_providers_if("preload");
  code += kRegister;
  if (preloads) code += kPreload;
  if (loader.folders.empty() || !pairs.empty()) code += kForNuitka;
  if (!loader.freezer_module.empty())
    code += fmt::format("{}{}{}\n", kForPyInstaller, kHookImport, loader.freezer_module);
  return code + fmt::format(kClosing, fmt::arg("function", function), fmt::arg("end", kEnd));
}

std::string make_shim(std::string_view file) {
  return fmt::format(kShim, literal(file));
}

std::string insert_snippet(std::string_view source, std::string_view snippet,
                           bool at_placeholders) {
  if (has(source, '\0')) {
    throw Error("it holds NUL bytes, so Python cannot read it", "save it as UTF-8, not UTF-16");
  }
  const std::string_view line_break = line_break_of(source);
  std::string code = replace_all(snippet, "\n", line_break);
  std::vector<Span> spans = find_snippets(source);
  if (spans.empty() && at_placeholders) spans = find_placeholders(source);
  if (spans.empty()) {
    const std::size_t at = prologue_end(source);
    // After a backslash continuation, one more line break is needed to end the line.
    const bool continued = trim(source.substr(0, at), "\r\n").ends_with('\\');
    if (!starts_line(source, at) || continued) code.insert(0, line_break);
    spans.push_back({at, at});
  }
  std::string result;
  std::size_t at = 0;
  for (const Span& span : spans) {
    result.append(source.substr(at, span.start - at)).append(code);
    // A lone CR would pair up with the file's own LF.
    if (code.ends_with('\r') && source.substr(span.end).starts_with('\n')) result += '\n';
    at = span.end;
  }
  return result.append(source.substr(at));
}

}  // namespace wheelrepair::python

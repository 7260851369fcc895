#include "python/snippet.hpp"

#include <optional>

#include "base/error.hpp"
#include "python/prologue.hpp"

namespace wheelrepair::python {
namespace {

constexpr std::string_view kStart = "# start delvewheel patch";
constexpr std::string_view kEnd = "# end delvewheel patch";

// Nuitka runs the function alone, with `os.add_dll_directory` replaced as text, and takes the last
// folder that it passes. All of it parses on Python 2.6.
constexpr std::string_view kOpening = R"({start}
def {function}():
    import os
    site = os.path.abspath(os.path.join(os.path.dirname(__file__){up}))
    folders = {folders}
)";
constexpr std::string_view kRegister = R"(    for folder in folders:
        folder = os.path.normpath(os.path.join(site, folder))
        if os.name == 'nt' and os.path.isdir(folder):
            os.add_dll_directory(folder)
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
constexpr std::string_view kImportProvider = R"(    if os.name == 'nt' and preload:
        try:
            __import__({})
        except ImportError:
            pass
)";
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

/// Pure ASCII, so that it means the same under any coding line.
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

std::vector<Span> find_snippets(std::string_view source) {
  std::vector<Span> spans;
  for (auto at = source.find(kStart); at != std::string_view::npos; at = source.find(kStart, at)) {
    if (!starts_line(source, at)) {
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
    if (source[at] == '#' &&
        join(split(source.substr(at, end - at), " \t\r\n"), "") == "#delvewheel:patch") {
      spans.push_back({at, end});
    }
    at = end;
  }
  return spans;
}

std::string_view line_break_of(std::string_view source) {
  const std::size_t first = source.find_first_of("\r\n");
  if (first == std::string_view::npos) return "\r\n";
  return source.substr(first, line_end(source, first) - first);
}

}  // namespace

SourceFacts inspect_source(std::string_view source) {
  SourceFacts facts{.has_placeholder = !find_placeholders(source).empty()};
  const auto inspect_own_code = [&](std::string_view code) {
    for (const std::string_view sign : {"add_dll_directory", "AddDllDirectory", "DLL("}) {
      facts.loads_dlls_itself |= contains(code, sign);
    }
    facts.declares_namespace |=
        contains(code, "extend_path") || contains(code, "declare_namespace");
  };
  std::size_t at = 0;
  for (const Span& span : find_snippets(source)) {
    inspect_own_code(source.substr(at, span.start - at));
    facts.snippet += source.substr(span.start, span.end - span.start);
    at = span.end;
  }
  inspect_own_code(source.substr(at));
  return facts;
}

bool snippet_registers(std::string_view snippet, std::string_view folder) {
  // For site-packages itself, delvewheel's path ends in os.pardir.
  return contains(snippet, literal(folder)) || contains(snippet, fmt::format("'{}'", folder)) ||
         (folder.empty() && contains(snippet, "os.pardir))") && !contains(snippet, "folders = "));
}

bool snippet_preloads(std::string_view snippet, std::string_view dll) {
  const std::size_t at = snippet.find(kPreloadList);
  if (at == std::string_view::npos) return false;
  const std::string_view list = snippet.substr(at, line_end(snippet, at) - at);
  const std::string name = literal(dll);
  return contains(list, name) || contains(list, '/' + name.substr(name.find('\'') + 1));
}

std::string make_snippet(const Loader& loader, std::size_t depth) {
  const std::string function = "_delvewheel_patch_" + replace_all(kProtocolVersion, ".", "_");
  std::string up;
  for (std::size_t i = 0; i < depth; ++i) up += ", os.pardir";
  std::string code =
      fmt::format(kOpening, fmt::arg("start", kStart), fmt::arg("function", function),
                  fmt::arg("up", up), fmt::arg("folders", list_literal(loader.folders)));
  const bool preloads = !loader.preload.empty() || !loader.legacy_preload.empty();
  if (preloads) {
    code += fmt::format("{}{}\n    flags = 0x1100\n", kPreloadList, list_literal(loader.preload));
  }
  if (!loader.legacy_preload.empty()) {
    code += fmt::format(kLegacy, list_literal(loader.legacy_preload));
  }
  for (const std::string& provider : preloads ? loader.providers : Strings()) {
    code += fmt::format(kImportProvider, literal(provider));
  }
  code += kRegister;
  if (preloads) code += kPreload;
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

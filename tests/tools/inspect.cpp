// Lets the end-to-end tests reach what the command line does not.
//
//   inspect links FILE                  one line for each imported or forwarded symbol
//   inspect facts FILE [FOLDER...]      what kind of file it is, and its paths in the folders
//   inspect audit FILE OLD NEW          has LIEF judge FILE as if OLD had been renamed in it,
//                                       or with no OLD, as if its load flags had been cleared
//   inspect snippet FOLDER              inserts the loader snippet into every file below FOLDER
//   inspect packaging FILE              what is made of each line; see print_packaging
//   inspect actions FILE                what is read of each package; see print_actions
//   inspect pause STAGE TARGET FOLDER   repairs with DLLs from FOLDER, and waits for a line in
//   STAGE
#include <iostream>
#include <set>

#include "base/file_source.hpp"
#include "base/paths.hpp"
#include "base/pending_file.hpp"
#include "loader/model.hpp"
#include "packaging/requirement.hpp"
#include "pe/audit.hpp"
#include "pe/mentions.hpp"
#include "python/snippet.hpp"

namespace wheelrepair {
namespace {

void print_links(const Path& path) {
  const pe::Binary binary = pe::read_binary(*FileSnapshot::take(path).open());
  for (const pe::Link& link : binary.links) {
    for (const std::string& symbol : link.symbols) {
      std::cout << to_string(link.kind) << ' ' << link.dll << ' ' << symbol << '\n';
    }
  }
  std::cout << "exports " << binary.exports.name_hashes.size() << '\n'
            << "flags " << binary.DependentLoadFlags << '\n'
            << "version " << binary.info.version << '\n';
}

void print_facts(const Path& path, const Strings& folders) {
  const auto source = FileSnapshot::take(path).open();
  if (!pe::looks_like_pe(*source)) return;
  const pe::Binary binary = pe::read_binary(*source);
  std::cout << (binary.is_program() ? "program\n" : "library\n");
  if (binary.is_packed()) std::cout << "packed\n";
  pe::MentionScanner scanner(folders);
  source->stream([&](std::string_view bytes) { scanner.feed(bytes); });
  scanner.finish(binary);
  for (const std::string& found : scanner.paths()) std::cout << found << '\n';
}

void audit(const Path& path, const std::string& from, const std::string& to) {
  const auto source = FileSnapshot::take(path).open();
  pe::audit_patch(*source, pe::read_binary(*source),
                  {.renames = {{from, to}}, .clear_load_flags = from.empty()});
}

void insert_snippets(const Path& folder) {
  const std::string snippet = python::make_snippet(
      {{"pkg.libs"}, {"pkg.libs/a.dll"}, {"pkg.libs/b.dll"}, {"torch"}, {{"mkl", "a.dll"}}, true},
      1);
  for (const std::string& name : list_tree(folder).files) {
    const Path path = folder / to_path(name);
    PendingFile pending(path);
    pending.file().write_at(0, python::insert_snippet(read_text_file(path), snippet, false));
    pending.commit();
  }
}

/// A line is a requirement, a version to try it on, another version, and the values of markers as
/// NAME=VALUE, with bars between them.
void print_packaging(const Path& path) {
  for (const std::string& line : split(read_text_file(path), "\n")) {
    const Strings words = split(line, "|");
    MarkerValues values;
    for (const std::string& word : std::span(words).subspan(3)) {
      values[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    }
    if (const auto read = Requirement::parse(words[0])) {
      std::cout << read->name << " [" << std::set(read->extras.begin(), read->extras.end()).size()
                << "] " << read->url << ' ' << read->versions.allows(words[1])
                << read->marker.holds(values);
    }
    const auto a = ProjectVersion::parse(words[1]);
    const auto b = ProjectVersion::parse(words[2]);
    if (a && b) std::cout << '|' << a->text() << ' ' << (*a < *b) << (*a == *b);
    std::cout << '\n';
  }
}

/// The packages of support/random_packages.py, with \1 between them, and \2 between their files'
/// names and texts.
void print_actions(const Path& path) {
  for (const std::string& package : split(read_text_file(path), "\1")) {
    const Strings fields = split(package, "\2");
    python::Sources sources{
        .binaries = {"pkg/m.pyd", "pkg/sub/n.pyd", "pkg/lib/a.dll", "pkg/lib/b.dll",
                     "pkg/bin/c.dll"},
        .other_files = {"pkg/lib/notes.txt"},
        .read = [&](const std::string& file) { return std::ranges::find(fields, file)[1]; }};
    for (std::size_t i = 0; i < fields.size(); i += 2) {
      sources.files.push_back(fields[i]);
      if (python::inspect_source(fields[i + 1]).loads_dlls_itself)
        sources.also_run.insert(fields[i]);
    }
    LoaderModel model;
    for (const python::Action& action : python::read_own_code(sources).actions) {
      model.add(action);
      std::cout << static_cast<int>(action.kind) << ' ' << action.on_import_of.value_or("-") << ' '
                << action.is_sure << ' ' << action.may_run_early << ' ' << action.path << '\n';
    }
    for (const auto& [module, dll] :
         {std::pair("pkg/m.pyd", "pkg/lib/a.dll"), {"pkg/sub/n.pyd", "pkg/bin/c.dll"}}) {
      const auto obstacle = model.obstacle({.importer = module, .dll = dll, .first = module});
      const bool fails = obstacle && obstacle->effect == Obstacle::Effect::fails;
      std::cout << (fails ? "never" : obstacle ? "may" : "must") << '\n';
    }
    std::cout << '\n';
  }
}

void repair_with_pause(std::string_view stage, const Path& target, const Path& folder) {
  Options options{.add_path = {folder}, .jobs = 1};
  bool paused = false;
  options.progress = [&](std::string_view current, std::uint64_t, std::uint64_t) {
    if (current != stage || std::exchange(paused, true)) return;
    std::cout << "paused\n" << std::flush;
    std::cin.get();
  };
  repair(target, options);
}

}  // namespace
}  // namespace wheelrepair

int main(int argc, char** argv) try {
  const wheelrepair::Strings words(argv + 1, argv + argc);
  if (words.at(0) == "links") wheelrepair::print_links(words.at(1));
  if (words.at(0) == "facts") {
    wheelrepair::print_facts(words.at(1), {words.begin() + 2, words.end()});
  }
  if (words.at(0) == "audit") wheelrepair::audit(words.at(1), words.at(2), words.at(3));
  if (words.at(0) == "snippet") wheelrepair::insert_snippets(words.at(1));
  if (words.at(0) == "packaging") wheelrepair::print_packaging(words.at(1));
  if (words.at(0) == "actions") wheelrepair::print_actions(words.at(1));
  if (words.at(0) == "pause") wheelrepair::repair_with_pause(words.at(1), words.at(2), words.at(3));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

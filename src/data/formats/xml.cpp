#include "data/formats/xml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <new>

#include "data/formats/columns.hpp"

#ifdef HEED_WITH_EXPAT
#include <expat.h>
#endif

namespace heed {
namespace {

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

}  // namespace

std::string_view xml_root(std::string_view head) {
  while (head.starts_with("<?") || head.starts_with("<!")) {
    const std::size_t next = head.find('<', head.starts_with("<!--") ? head.find("-->") : 1);
    head.remove_prefix(std::min(next, head.size()));
  }
  return head.starts_with('<') ? without_prefix(head.substr(1, head.find_first_of(" \t\r\n/>") - 1)) : "";
}

std::string_view XmlAttributes::operator[](std::string_view name) const {
  for (const char** entry = names_and_values; *entry != nullptr; entry += 2)
    if (without_prefix(*entry) == name) return entry[1];
  return {};
}

void XmlReader::append(std::string& to, std::string_view characters) const {
  if (to.size() + characters.size() > max_line_bytes) refuse("a text is longer than 16 MiB");
  to += characters;
}

void XmlReader::parse(TextStream& text) {
  // XML forbids blank lines before the declaration, so they move behind it.
  bool started = false;
  parse(
      [&](std::string& bytes) {
        const bool more = text.read(bytes);
        if (started || bytes.find('<') == std::string::npos) {
          if (!started) bytes.clear();
          return more;
        }
        started = true;
        const std::string_view before = std::string_view(bytes).substr(0, bytes.find('<'));
        const std::size_t end = bytes.compare(before.size(), 5, "<?xml") == 0 ? bytes.find("?>") : std::string::npos;
        if (end != std::string::npos)
          bytes.insert(end + 2, std::ranges::count(before, '\n'), '\n').erase(0, before.size());
        return more;
      },
      "UTF-8");
}

#ifdef HEED_WITH_EXPAT

struct XmlReader::Parser {
  /// An exception must not cross C.
  template <class Work>
  static void guarded(void* self, const Work& work) {
    Parser& parser = *static_cast<Parser*>(self);
    try {
      if (!parser.failure) work(parser.reader);
    } catch (...) {
      parser.failure = std::current_exception();
      XML_StopParser(parser.handle.get(), XML_FALSE);
    }
  }

  static void on_open(void* self, const char* name, const char** attributes) {
    guarded(self, [&](XmlReader& reader) {
      constexpr std::size_t max_nesting = 256;
      if (reader.depth() == max_nesting) reader.refuse(fmt::format("the XML is nested more than {} deep", max_nesting));
      reader.open(without_prefix(name), {attributes});
      reader.open_.emplace_back(without_prefix(name).substr(0, 100));
    });
  }
  static void on_close(void* self, const char* name) {
    guarded(self, [&](XmlReader& reader) {
      reader.open_.pop_back();
      reader.close(without_prefix(name));
    });
  }
  static void on_text(void* self, const char* characters, int size) {
    guarded(self, [&](XmlReader& reader) { reader.text(std::string_view(characters, size)); });
  }
  /// For one that is declared, or used without a declaration.
  template <class... Rest>
  static void on_entity(void* self, const char* name, Rest... /*rest*/) {
    guarded(self, [&](XmlReader& reader) {
      reader.refuse(fmt::format("heed does not expand the entity '{}'; write its text in its place", excerpt_of(name)));
    });
  }

  XmlReader& reader;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> handle;
  std::exception_ptr failure{};
};

std::size_t XmlReader::line() const { return XML_GetCurrentLineNumber(parser_->handle.get()); }

void XmlReader::parse(const std::function<bool(std::string&)>& read, const char* encoding) {
  constexpr std::int64_t max_markup_bytes = 1 << 20;
  constexpr std::size_t step_bytes = 64 << 10;
  Parser parser{*this, {XML_ParserCreate(encoding), XML_ParserFree}};
  XML_Parser handle = parser.handle.get();
  if (handle == nullptr) throw std::bad_alloc();
  parser_ = &parser;
  XML_SetUserData(handle, &parser);
  XML_SetElementHandler(handle, Parser::on_open, Parser::on_close);
  XML_SetCharacterDataHandler(handle, Parser::on_text);
  XML_SetEntityDeclHandler(handle, Parser::on_entity);
  XML_SetSkippedEntityHandler(handle, Parser::on_entity);

  std::int64_t fed = 0;
  std::int64_t parsed = 0;
  const auto feed = [&](std::string_view bytes) {
    if (XML_Parse(handle, bytes.data(), static_cast<int>(bytes.size()), bytes.empty() ? 1 : 0) != XML_STATUS_OK) {
      if (parser.failure) std::rethrow_exception(parser.failure);
      if (bytes.empty() && depth() > 0) refuse(fmt::format("the XML is cut off inside <{}>", excerpt_of(parent())));
      refuse(fmt::format("not valid XML ({}); fix the line", XML_ErrorString(XML_GetErrorCode(handle))));
    }
    fed += std::ssize(bytes);
    parsed = std::max<std::int64_t>(parsed, XML_GetCurrentByteIndex(handle));
    if (fed - parsed > max_markup_bytes) refuse("a tag or a comment is longer than 1 MiB");
  };
  std::string bytes;
  for (bool more = true; more; bytes.clear()) {
    try {
      more = read(bytes);
    } catch (const Error& error) {
      refuse(error.what());
    }
    for (std::size_t at = 0; at < bytes.size(); at += step_bytes) feed(std::string_view(bytes).substr(at, step_bytes));
  }
  feed("");
  parser_ = nullptr;
}

#else

std::size_t XmlReader::line() const { return 0; }

void XmlReader::parse(const std::function<bool(std::string&)>& /*read*/, const char* /*encoding*/) {
  throw Error(place_.name() + ": reading XML needs expat, and this heed was built without; install it and build again");
}

#endif

}  // namespace heed

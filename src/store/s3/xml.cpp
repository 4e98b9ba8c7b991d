#include "store/s3/xml.hpp"

#include <expat.h>

#include <climits>

namespace larder::detail::s3 {

std::optional<Xml> Xml::parse(ByteView document) {
  constexpr std::size_t longest_path = 256;
  struct Walk {
    XML_Parser parser;
    Xml xml{};
    std::string path{};
    std::string text{};
  };
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  Walk walk{parser.get()};
  XML_SetUserData(parser.get(), &walk);
  XML_SetElementHandler(
      parser.get(),
      [](void* data, const char* name, const char** /*attributes*/) {
        Walk& own = *static_cast<Walk*>(data);
        if (own.path.empty()) own.xml.root_ = name;
        (own.path += '/') += name;
        own.text.clear();
        if (own.path.size() > longest_path) XML_StopParser(own.parser, XML_FALSE);
      },
      [](void* data, const char* /*name*/) {
        Walk& own = *static_cast<Walk*>(data);
        own.xml.texts_[own.path.substr(1)].push_back(std::exchange(own.text, {}));
        own.path.erase(own.path.rfind('/'));
      });
  XML_SetCharacterDataHandler(parser.get(), [](void* data, const char* text, int size) {
    static_cast<Walk*>(data)->text.append(text, static_cast<std::size_t>(size));
  });
  // A slow copy keeps its connection alive with spaces, ahead of the declaration.
  std::string_view text = text_of(document);
  text.remove_prefix(std::min(text.find_first_not_of(" \r\n"), text.size()));
  if (text.size() > INT_MAX || XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()),
                                         XML_TRUE) != XML_STATUS_OK) {
    return std::nullopt;
  }
  return std::move(walk.xml);
}

std::vector<std::string> Xml::all(const std::string& path) const {
  const auto found = texts_.find(path);
  return found != texts_.end() ? found->second : std::vector<std::string>();
}

std::string Xml::first(const std::string& path) const {
  const auto found = texts_.find(path);
  return found != texts_.end() ? found->second.front() : "";
}

}  // namespace larder::detail::s3

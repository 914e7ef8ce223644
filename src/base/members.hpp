// Lists a struct's members, for the code that saves and loads it.
#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <concepts>
#include <type_traits>

#define USBETH_FIELD(r, object, name) visit(BOOST_PP_STRINGIZE(name), (object).name);

// Defines fields(object, visit), which calls visit(name, member) for each member in the order
// given. The structured binding fails to compile if a member is left out.
#define USBETH_FIELDS(Type, ...)                                                       \
  template <typename Object, typename Visit>                                           \
    requires std::same_as<std::remove_const_t<Object>, Type>                           \
  void fields(Object& object, Visit visit) {                                           \
    [[maybe_unused]] const auto& [__VA_ARGS__] = object;                               \
    BOOST_PP_SEQ_FOR_EACH(USBETH_FIELD, object, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
  }

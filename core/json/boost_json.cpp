// Boost.JSON is compiled in, because each shared library adds to the time a program takes to start.
#include <boost/json/src.hpp>

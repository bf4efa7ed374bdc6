// Built in, because each shared library that a program opens adds to the time it takes to start.
#include <boost/json/src.hpp>

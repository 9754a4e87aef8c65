#pragma once

#include "tokenize/learn.hpp"
#include "tokenize/tokenizer.hpp"

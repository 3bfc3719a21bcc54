/* tokens.h: what can be learnt of SQL text without parsing it: its statements, and what they name.
 */
#ifndef DAYBOOK_SQL_TOKENS_H
#define DAYBOOK_SQL_TOKENS_H
#include "base/buf.h"

typedef enum {
    TOKEN_END,
    TOKEN_NAME,   /* a keyword or an identifier, perhaps quoted */
    TOKEN_STRING, /* in single quotes, or between dollar signs */
    TOKEN_PARAMETER,
    TOKEN_OTHER,
} TokenKind;

typedef struct {
    TokenKind kind;
    Str text;  /* as written */
    Str inner; /* without its quotes, or its colon */
} Token;

/* Takes the next token off the front of `rest`, passing over spaces and comments. */
Token token_next(Str *rest);
/* Whether it is this word, in any case and unquoted, or this operator. */
bool token_is(Token token, const char *text);
/* Takes the next token off `rest` only if it is that. */
bool token_take(Str *rest, const char *text);
/* Whether it is this name, in any case, quoted or not. */
bool token_names(Token token, const char *name);
/* Where the first token that is that name starts, or NULL. */
const char *text_find_name(Str text, const char *name);
/* Whether `token` and what follows it are LAYER.NAME; if so, `name` becomes that, in lower case. */
bool token_starts_table(Token token, Str rest, Buf *name);

/* Takes the next statement off the front of `rest`, less its semicolon. False if none is left. */
bool statement_next(Str *rest, Str *statement);
/* How many line ends there are in `text` before `at`. */
size_t lines_before(Str text, const char *at);
/* Appends the line ends of a part that a rewrite drops, so that later lines keep their numbers. */
void text_keep_lines(Buf *text, Str dropped);
#endif

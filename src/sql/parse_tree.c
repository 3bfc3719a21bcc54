/* A statement as DuckDB's parser sees it. */
#include "base/quoted.h"
#include "sql/statement.h"
#include "sql/tokens.h"

cJSON *statement_serialize(Sql *sql) {
    Buf query = {0};
    DuckResult result = {0};
    buf_printf(&query, "SELECT json_serialize_sql(");
    append_quoted(&query, buf_str(&sql->text), '\'');
    buf_printf(&query, ", skip_null := true, skip_empty := true)");
    session_enter(sql);
    const bool has_run = duck.query(sql->connection, buf_text(&query), &result) == 0;
    DuckChunk *chunk = has_run ? duck.fetch_chunk(result) : NULL;
    cJSON *answer = NULL;
    if (chunk) {
        const Str json = duck_string(duck.vector_get_data(duck.data_chunk_get_vector(chunk, 0)));
        answer = cJSON_ParseWithLength(json.ptr, json.len);
    }
    duck.destroy_data_chunk(&chunk);
    duck.destroy_result(&result);
    session_leave();
    buf_free(&query);
    return answer;
}

bool sql_parse_tree(Sql *sql, cJSON **tree, Str *text, Error *err) {
    *text = buf_str(&sql->text);
    cJSON *answer = statement_serialize(sql);
    cJSON *statement = cJSON_GetArrayItem(document_get(answer, "statements"), 0);
    *tree = cJSON_DetachItemFromObject(statement, "node");
    cJSON_Delete(answer);
    if (*tree) return true;
    error_set(err, ERROR_FAILED, "Write it without PIVOT, or take out \"split:\".",
              "the statement cannot be checked for splitting");
    return memory_check(err) && failure_locate(sql, STR_NULL, NULL, err);
}

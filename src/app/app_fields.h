/* app_fields.h: the fields of an app event, in the order in which the engine wants them, and where
 * the settings say that each comes from. */
#ifndef DAYBOOK_APP_FIELDS_H
#define DAYBOOK_APP_FIELDS_H
#include "app/app_tables.h"
#include "app/placeholders.h"
#include "app/records.h"
#include "app/web_columns.h"
#include "base/settings.h"
#include "engine/row.h"

typedef enum {
    /* These order the rows. */
    F_DEVICEID, /* empty if it was blank */
    /* The deviceid if it was blank, so that such events are split by time alone. With no device the
     * account stands in for that, and also follows, after BEFORE_ACCOUNT, to keep people apart. */
    F_SESSIONID,
    /* With these, they are all that identity needs. */
    F_BLANK_SESSIONID, /* NULL unless it was blank; then as sent, with SENT_NULL for NULL */
    F_ACCOUNT,
    /* These seldom change within a session. */
    F_APPID,
    F_APPVERSION,
    F_CARRIER,
    F_DEVICETYPE,
    F_NETTYPE,
    F_OSNAME,
    F_OSVERSION,
    F_RELEASECHANNEL,
    F_RESOLUTION,
    F_IP,
    F_LATITUDE,
    F_LONGITUDE,
    F_USERAGENT, /* NULL unless it is mapped */
    /* These are the same for each type of event. */
    F_EVENTID,
    F_PROPERTY_KEYS,
    /* These are each event's own. */
    F_PROPERTY_VALUES,
    /* After the extra columns and the web fields comes the timestamp's text, which is not kept. If
     * there is a sequence, what orders it takes that place in the row. */
    F_FIRST_EXTRA
} AppField;

/* These follow the timestamp's text, at `time_field` plus their number, and are not kept either. */
typedef enum {
    CLUE_SENTAT = 1,
    CLUE_RECEIVEDAT,
    CLUE_MESSAGEID,
    CLUE_SEQUENCE,
    CLUE_DISTINCTID,
    CLUE_SIGNEDIN,
    CLUE_PREVIOUSID,
    CLUE_NEWID,
    CLUE_END
} AppClue;

#define SENT_NULL '-'
#define BEFORE_ACCOUNT '\xFF' /* It cannot occur in UTF-8. */

typedef struct {
    const char *column;
    const char *paths; /* separated by commas */
    size_t field;
    const char *setting; /* NULL if the column comes from the key of its own name */
} FieldSource;

typedef struct {
    Schema schema;        /* dwd.event_log_detail, with the extra columns */
    FieldSource *sources; /* one for each column of the line, then each extra, web field and clue */
    size_t source_count;
    size_t time_field, field_count;
    size_t record_field; /* the first of records.h's, just before `time_field`; 0 with none */
    RecordTypes record_types;
    bool maps_traits; /* else a record's properties are its traits */
    size_t extra_count;
    bool has_web;                        /* the schema ends in the web columns */
    size_t web_fields[WEB_COLUMN_COUNT]; /* the field that is mapped to each, or 0 */
    RowLayout layout;
    Hash128 hash; /* of the settings that turn a line into columns */
    bool needs_properties;
    const char *dropped; /* app.drop, or NULL */
    Placeholders placeholders;
    Arena arena;
} AppFields;

/* The settings must outlive the fields. */
MUST_USE bool app_fields_open(AppFields *fields, const Settings *settings, Error *err);
void app_fields_close(AppFields *fields);

/* What the type of a scanned line makes it: see records.h. */
unsigned app_fields_roles(const AppFields *fields, const Str *line);
/* The account that a line speaks of, and the further device that it gives to it, or else NULL. */
typedef struct {
    Str device, account;
} IdLink;
IdLink app_fields_link(const AppFields *fields, const Str *line, unsigned roles);

/* A field's text as a value of a column that is not a map. What does not fit is NULL. */
Value value_from_text(Str text, ColumnType type);
#endif

"""Our tables, and bringing them up to date. `thinkwheel_version` has a row for each step taken."""

from .database import Database, StoreError, Transaction

# Step n takes the tables from version n to n + 1. A released step is never edited. In a
# rolling deploy, older workers go on using the new tables, so every statement names its columns.
STEPS = [
    [
        """CREATE TABLE thinkwheel_workers (
            id TEXT PRIMARY KEY,
            url TEXT NOT NULL,
            classes TEXT NOT NULL,
            load BIGINT NOT NULL,
            seen_at DOUBLE PRECISION NOT NULL,
            lease DOUBLE PRECISION NOT NULL
        )""",
        # With no owner, a world's state is 'orphan' (some worker should take it up), 'dormant'
        # (it waits to be asked for), 'refused' (the last worker could not load it) or
        # 'set aside' (it kills its workers, and waits for an operator).
        """CREATE TABLE thinkwheel_worlds (
            uid TEXT PRIMARY KEY,
            class TEXT NOT NULL,
            name TEXT NOT NULL,
            state TEXT NOT NULL,
            owner TEXT,
            epoch BIGINT NOT NULL DEFAULT 0,
            sequence BIGINT NOT NULL DEFAULT 0,
            tick BIGINT NOT NULL DEFAULT 0,
            is_saved BOOLEAN NOT NULL,
            is_private BOOLEAN NOT NULL,
            plan {bytes} NOT NULL,
            labels TEXT NOT NULL,
            players BIGINT NOT NULL,
            max_players BIGINT,
            locked BOOLEAN NOT NULL,
            UNIQUE (class, name)
        )""",
        "CREATE INDEX thinkwheel_worlds_by_owner ON thinkwheel_worlds (owner, state)",
        """CREATE TABLE thinkwheel_segments (
            uid TEXT NOT NULL REFERENCES thinkwheel_worlds ON DELETE CASCADE,
            sequence BIGINT NOT NULL,
            data {bytes} NOT NULL,
            PRIMARY KEY (uid, sequence)
        )""",
        """CREATE TABLE thinkwheel_tickets (
            ticket TEXT PRIMARY KEY,
            uid TEXT NOT NULL REFERENCES thinkwheel_worlds ON DELETE CASCADE,
            expires_at DOUBLE PRECISION NOT NULL
        )""",
        "CREATE INDEX thinkwheel_tickets_by_world ON thinkwheel_tickets (uid)",
        """CREATE TABLE thinkwheel_mail (
            id {serial},
            uid TEXT NOT NULL REFERENCES thinkwheel_worlds ON DELETE CASCADE,
            handler {bytes} NOT NULL
        )""",
        "CREATE INDEX thinkwheel_mail_by_world ON thinkwheel_mail (uid)",
    ],
]

# Tables that an older worker can do without. They raise no version, since it would refuse that.
EXTRAS = {
    "thinkwheel_secret": ["CREATE TABLE thinkwheel_secret (secret {bytes} NOT NULL)"],
    "thinkwheel_endings": [
        """CREATE TABLE thinkwheel_endings (
            key TEXT PRIMARY KEY,
            uid TEXT NOT NULL,
            epoch BIGINT NOT NULL,
            ending {bytes} NOT NULL,
            expires_at DOUBLE PRECISION NOT NULL
        )""",
        "CREATE INDEX thinkwheel_endings_by_world ON thinkwheel_endings (uid, expires_at)",
        "CREATE INDEX thinkwheel_endings_by_age ON thinkwheel_endings (expires_at)",
    ],
    "thinkwheel_suspects": [
        """CREATE TABLE thinkwheel_suspects (
            uid TEXT PRIMARY KEY REFERENCES thinkwheel_worlds ON DELETE CASCADE,
            tried_by TEXT,
            tick BIGINT NOT NULL DEFAULT 0,
            deaths BIGINT NOT NULL DEFAULT 0,
            is_holding BOOLEAN NOT NULL DEFAULT false,
            holder TEXT NOT NULL DEFAULT '',
            hangs BIGINT NOT NULL DEFAULT 0,
            hung_at DOUBLE PRECISION NOT NULL DEFAULT 0
        )"""
    ],
}


async def version_of(database: Database, tx: Transaction) -> int:
    """0 if the database has none of our tables. Raises StoreError if they are too new."""
    if not await tx.run(database.dialect["find_table"], "thinkwheel_version"):
        return 0
    [(version,)] = await tx.run("SELECT coalesce(max(version), 0) FROM thinkwheel_version")
    if version > len(STEPS):
        raise StoreError(
            f"its tables are version {version}, and this Thinkwheel reads up to {len(STEPS)}"
        )
    return int(version)


async def migrate(database: Database) -> None:
    """Safe when many workers start at once: one does it, and the others find it done."""

    async def work(tx: Transaction) -> None:
        await tx.take_turn()
        version = await version_of(database, tx)
        if not version:
            await tx.run("CREATE TABLE IF NOT EXISTS thinkwheel_version (version BIGINT NOT NULL)")
        for number, step in enumerate(STEPS[version:], version + 1):
            for statement in step:
                await tx.run(statement.format_map(database.dialect))
            await tx.run("INSERT INTO thinkwheel_version (version) VALUES ($1)", number)
        for table, statements in EXTRAS.items():
            if not await tx.run(database.dialect["find_table"], table):
                for statement in statements:
                    await tx.run(statement.format_map(database.dialect))

    await database.transact(work)

import pytest

from recalld.store.database import Database


@pytest.fixture
async def db(root):
    db = Database(root / "recalld.db")
    await db.open()
    yield db
    db.close()

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event, Semaphore

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from casetwin.files import limits
from casetwin.files.reader import spooled_blocks
from casetwin.limits import MB
from casetwin.problems import TooLarge, Unavailable


def workbook_ending_in(rows):
    plain, changed = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(plain) as book:
        book.add_worksheet().write_column("A1", ["price", 1, 2])
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    return changed.getvalue()


def test_a_sheet_that_hides_its_extent_ends_only_its_reader(read, monkeypatch):
    monkeypatch.setattr(limits, "READER_BYTES", 1024 * MB)
    assert len(read(workbook_ending_in(b"")).rows) == 2
    # Cells need not say where they are. As a rectangle, these take 23 GB.
    far = b'<row r="1048576">' + b"<c><v>1</v></c>" * 700 + b"</row>"
    with pytest.raises(TooLarge, match="takes over 1,024 MB"):
        read(workbook_ending_in(far))


def test_a_repeated_text_is_counted_before_it_is_copied(read, monkeypatch):
    monkeypatch.setattr(limits, "READER_BYTES", 1024 * MB)
    repeated = pa.DictionaryArray.from_arrays([0] * 200_000, ["x" * 30_000])
    pq.write_table(pa.table({"price": repeated}), file := io.BytesIO())
    with pytest.raises(TooLarge, match="Unpacked"):
        read(file.getvalue())


def test_uploads_take_turns_and_one_too_many_is_refused():
    entered, leave = Semaphore(0), Event()

    def upload():
        with spooled_blocks([b"cases"]) as path:
            entered.release()
            leave.wait(30)
            return path.read_bytes()

    with ThreadPoolExecutor(limits.UPLOADS_IN_HAND + 1) as threads:
        uploads = [threads.submit(upload) for _ in range(limits.UPLOADS_IN_HAND + 1)]
        refused = next(as_completed(uploads))
        reading = all(entered.acquire(timeout=30) for _ in range(limits.READ_AT_ONCE))
        one_more = entered.acquire(timeout=0.1)
        leave.set()
    assert isinstance(refused.exception(), Unavailable)
    assert reading and not one_more
    assert {done.result() for done in uploads if done is not refused} == {b"cases"}
    assert upload() == b"cases"

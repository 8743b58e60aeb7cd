"""Outlook's PST and OST stores, through libpff."""

from collections.abc import Iterator
from typing import Any

from findry import limits
from findry.errors import Unreadable, missing_extra
from findry.extract.blob import Blob
from findry.extract.mail import mapi
from findry.extract.mail.libpff import attached_message
from findry.extract.mail.message import Message, mailbox_documents
from findry.model import Document


def extract(blob: Blob) -> Iterator[Document]:
    try:
        import pypff
    except ImportError:
        raise Unreadable(missing_extra("pst", "reading Outlook's PST files")) from None
    store = pypff.file()
    store.open_file_object(blob.stream)
    damaged: list[Exception] = []
    try:
        yield from mailbox_documents(blob, _messages(store.root_folder, damaged))
    finally:
        store.close()
    if damaged:
        raise Unreadable(f"{len(damaged):,} of its messages or folders are damaged")


def _messages(root: Any, damaged: list[Exception]) -> Iterator[Message]:
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            folders += folder.sub_folders
            count = folder.number_of_sub_messages
        except OSError as error:
            damaged.append(error.with_traceback(None))
            continue
        for number in range(count):
            try:
                yield _message(folder.get_sub_message(number))
            except Exception as error:  # One bad message must not lose the others.
                damaged.append(error.with_traceback(None))


def _message(item: Any, depth: int = 0) -> Message:
    own = _properties(item.get_record_set(0))
    recipients = [_properties(row, own) for row in item.recipients.record_sets] if item.recipients else []
    attachments, problem = [], ""
    try:
        for attachment in item.attachments:
            attached = _properties(attachment.get_record_set(0), own)
            content: bytes | Message = attached.data(mapi.ATTACHED_DATA)
            if attached.integer(mapi.ATTACHMENT_METHOD) == mapi.EMBEDDED_MESSAGE:
                if depth < limits.NESTING_DEPTH and (inner := attached_message(attachment)) is not None:
                    content = _message(inner, depth + 1)
                else:
                    content, problem = b"", "a message attached to it is found by its subject only"
            attachments.append(mapi.read_attachment(attached, content))
    except OSError:
        problem = "its attachments could not be read"
    message = mapi.read_message(own, recipients, attachments)
    message.problem = message.problem or problem
    return message


def _properties(record: Any, owner: mapi.Properties | None = None) -> mapi.Properties:
    return mapi.Properties({each.entry_type: (each.value_type, each.data or b"") for each in record.entries}, owner)

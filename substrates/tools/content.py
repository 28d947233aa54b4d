"""An MCP result as text."""

import json

from mcp import types


def text_of(result: types.CallToolResult) -> str:
    """Structured content usually repeats the text, so it stands in only where there is none."""
    parts = [_part(part) for part in result.content]
    written = any(isinstance(part, types.TextContent) and part.text for part in result.content)
    if result.structured_content is not None and not written:
        parts.insert(0, json.dumps(result.structured_content, ensure_ascii=False, separators=(",", ":")))
    return "\n".join(filter(None, parts))


def _part(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[link: {part.name}, {part.uri}]"
        case types.EmbeddedResource(resource=resource):
            return f"[{resource.mime_type or 'file'} at {resource.uri}, not shown]"
    return f"[{part.mime_type}, not shown]"

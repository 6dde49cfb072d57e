def value(workspace, code):
    """The text of the value of a cell that must succeed."""
    cell = workspace.execute(code)
    assert cell.error is None, cell.error
    return cell.text

def test_every_edited_study_is_kept(rigwatch, tmp_path, monkeypatch):
    monkeypatch.setattr("rigwatch.data.simulation.simulated_files", lambda seed: {"study.toml": "# new"})
    for text in ("# first", "# second"):
        (tmp_path / ".outputs.json").unlink(missing_ok=True)
        (tmp_path / "study.toml").write_text(text)
        done = rigwatch("dataset", "simulated", "--out", tmp_path)
    assert "kept as study.toml.bak1" in done.err
    assert [path.read_text() for path in sorted(tmp_path.glob("study*"))] == ["# new", "# first", "# second"]

"""Which Work is this, may this member ask, and who may play each role?"""

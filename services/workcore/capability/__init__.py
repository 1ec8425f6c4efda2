"""May a Work start, where, and with which gaps?"""

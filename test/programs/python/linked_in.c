/* Runs its argument in a Python that is linked in. */
int PyRun_SimpleStringFlags(const char *code, void *flags);
void Py_Initialize(void);

int main(int count, char **arguments)
{
    Py_Initialize();
    return count == 2 ? PyRun_SimpleStringFlags(arguments[1], 0) : 2;
}
